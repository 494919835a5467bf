package test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/cfn-bootstrap/internal/fakeaws"
)

// lifecycle STATE...: the instance's states in its group, in turn. Without any, it is in none.
func setLifecycle(ts *testscript.TestScript, _ bool, args []string) {
	worldOf(ts).Change(func(c *fakeaws.Config) { c.LifecycleStates = args })
}

// tags KEY=VALUE...: the instance's tags, each after aws:cloudformation:.
func setTags(ts *testscript.TestScript, _ bool, args []string) {
	tags := map[string]string{}
	for _, arg := range args {
		key, value, _ := strings.Cut(arg, "=")
		tags["aws:cloudformation:"+key] = value
	}
	worldOf(ts).Change(func(c *fakeaws.Config) { c.Tags = tags })
}

// instances N adds i-1 to i-N to the group. Then `./as N COMMAND...` runs a command as one of them, with state of
// its own and $N set, and `./all COMMAND...` runs it as all at once and prints their exit statuses in order.
func addInstances(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(args[0])
	ts.Check(err)
	ts.Check(worldOf(ts).addInstances(count))
}

func (w *world) addInstances(count int) error {
	as := "#!/bin/bash\nexport N=$1 CFN_BOOTSTRAP_VAR=" + w.dir + "/i-$1\nimds=(none"
	for n := 1; n <= count; n++ {
		address, err := w.AddInstance(fmt.Sprint("i-", n))
		if err != nil {
			return err
		}
		as += " " + address
	}
	as += ")\nAWS_EC2_METADATA_SERVICE_ENDPOINT=http://${imds[N]} exec \"${@:2}\"\n"
	all := fmt.Sprintf(`#!/bin/bash
		for n in {1..%d}; do { %s/as $n "$@" >&2; echo $?; } & done | sort | xargs`, count, w.dir)
	return errors.Join(os.WriteFile(w.dir+"/as", []byte(as), 0o755), os.WriteFile(w.dir+"/all", []byte(all), 0o755))
}

// release NAME YAML: a stack update that gives Web this config, with $VALUE set to the name, and a gate of that name.
func release(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv("VALUE", args[0])
	metadata := fmt.Sprintf(`{"cfn-bootstrap": {"gate": %q}, "AWS::CloudFormation::Init": {"config": %s}}`,
		fakeaws.HandleURL(args[0]), served(ts, args[1]))
	worldOf(ts).Update("Web", func(r *fakeaws.Resource) { r.Metadata, r.Updated = metadata, time.Now() })
}

// terminate ID takes an instance out of the group.
func terminate(ts *testscript.TestScript, _ bool, args []string) {
	worldOf(ts).Change(func(c *fakeaws.Config) {
		c.Members = slices.DeleteFunc(slices.Clone(c.Members), func(id string) bool { return id == args[0] })
	})
}

// TestFleetAgainstMoto checks our requests against an independent implementation. moto can't complete lifecycle
// actions.
func TestFleetAgainstMoto(t *testing.T) {
	withMoto(t, func(t *testing.T) {
		w := newWorld(t)
		// moto tells its services apart by the host's name.
		const s3, logs, autoScaling = "s3.us-east-1.amazonaws.com", "logs.us-east-1.amazonaws.com",
			"autoscaling.us-east-1.amazonaws.com"
		pair, err := w.KeyPair("*.us-east-1.amazonaws.com")
		check(t, err)
		check(t, os.WriteFile(w.dir+"/moto.pem", pair, 0o600))
		w.sh(fmt.Sprintf(`others=$(sed 's/%s//; s/%s//' /etc/hosts)
			printf '%%s\n' "$others" '127.0.0.2 %[1]s %[2]s %s' >/etc/hosts`, logs, autoScaling, s3))
		w.start("exec " + moto + "/moto_server -H 127.0.0.2 -p 443 -c moto.pem -k moto.pem")
		w.eventually("curl -s https://" + s3)
		id := w.boto("https://"+autoScaling, `
asg = client('autoscaling')
asg.create_launch_configuration(LaunchConfigurationName='c', ImageId='ami-12c6146b', InstanceType='t3.micro')
asg.create_auto_scaling_group(AutoScalingGroupName='g', LaunchConfigurationName='c', MinSize=1, MaxSize=1,
    AvailabilityZones=['us-east-1a'])
print(asg.describe_auto_scaling_instances()['AutoScalingInstances'][0]['InstanceId'])`)
		w.boto("https://"+s3, "client('s3').create_bucket(Bucket='my.reports')")
		says := func(script, want string) {
			t.Helper()
			if output := w.sh(script); !strings.Contains(output, want) {
				t.Errorf("%s said:\n%s", script, output)
			}
		}

		says("cfn-signal --lifecycle-hook launch", "in no Auto Scaling group")
		w.Change(func(c *fakeaws.Config) { c.InstanceID = id })
		says("cfn-signal --lifecycle-hook launch", "the instance is InService")
		says("cfn-signal -e 1 --mark-unhealthy --report-to 's3://my.reports/a b+c'", "marked unhealthy")
		health := "print(client('autoscaling').describe_auto_scaling_instances()['AutoScalingInstances'])"
		if got := w.boto("https://"+autoScaling, health); !strings.Contains(got, "'Unhealthy'") {
			t.Errorf("the group has %s", got)
		}
		says("cfn-bootstrap reports 's3://my.reports/a b+c'", "1 failure on 1 instance, at the script that called")

		says("cfn-signal -e 1 --mark-unhealthy --report-to logs:///new/group", "report is in log group /new/group")
		first := "print(client('logs').filter_log_events(logGroupName='/new/group')['events'][0]['message'])"
		if got := w.boto("https://"+logs, first); !strings.Contains(got, `"instance":"`+id+`"`) {
			t.Errorf("the first event is %s", got)
		}
	})
}
