package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/test/internal/testhost"
)

func start(args ...string) *os.Process {
	cmd := exec.Command(args[0], args[1:]...)
	must(cmd.Start())
	return cmd.Process
}

// hupSoak triggers each poll with SIGHUP, so each also reloads the configuration. It reports the time of one poll.
func (b bench) hupSoak() result {
	const polls = 10_000
	b.hook()
	daemon := start("cfn-hup", "--foreground")
	defer func() { _ = daemon.Kill() }()
	status := func() []byte {
		data, _ := os.ReadFile("/run/cfn-hup.status.json") // there is none at first
		_, data, _ = bytes.Cut(data, []byte(`"lastPoll":`))
		last, _, _ := bytes.Cut(data, []byte(","))
		return last
	}
	until(func() bool { return len(status()) > 0 })
	poll := func(count int) {
		for range count {
			before := status()
			must(daemon.Signal(syscall.SIGHUP))
			until(func() bool { return !bytes.Equal(status(), before) })
		}
	}
	idle := func() (float64, string) {
		time.Sleep(7 * time.Second) // for idle connections to close
		return memory(daemon.Pid, "VmRSS"), sh(fmt.Sprintf("ls /proc/%d/fd | wc -l", daemon.Pid))
	}
	first, _ := idle()
	poll(1000)
	warm, warmFiles := idle()
	began := time.Now()
	poll(polls)
	each := time.Since(began) / polls
	last, lastFiles := idle()
	note := fmt.Sprintf("idle: %.1f MiB after 1 poll; %.1f MiB and %s open files after 1,000; "+
		"%.1f MiB and %s after 10,000 more", first, warm, warmFiles, last, lastFiles)
	return result{ms: each.Seconds() * 1000, mib: last, note: note}
}

func (b bench) bridgeLoad() result {
	const requests = 1000
	const moto = testhost.Cache + "/moto/bin/"
	server := start(moto+"moto_server", "-H", "127.0.0.1", "-p", "5000")
	defer func() { _ = server.Kill() }()
	queue := sh(fmt.Sprintf(`until curl -so /dev/null 127.0.0.1:5000; do sleep 0.1; done; %spython - <<'END'
import boto3, json
sqs = boto3.client('sqs', 'us-east-1', endpoint_url='http://127.0.0.1:5000',
    aws_access_key_id='a', aws_secret_access_key='b')
queue = sqs.create_queue(QueueName='q')['QueueUrl']
request = lambda i: json.dumps(dict(RequestType='Create', RequestId=str(i), StackId='s',
    LogicalResourceId=str(i), ResponseURL=%q))
for first in range(0, %d, 10):
    sqs.send_message_batch(QueueUrl=queue,
        Entries=[dict(Id=str(i), MessageBody=request(i)) for i in range(first, first + 10)])
print(queue)
END`, moto, fakeaws.HandleURL("h"), requests))
	sh("mkdir -p /etc/cfn; printf '[a]\ndefault_action=true\nqueue_url=" + queue + "\n' " +
		">/etc/cfn/cfn-resource-bridge.conf")
	began := time.Now()
	daemon := start("cfn-resource-bridge", "--no-daemon")
	defer func() { _ = daemon.Kill() }()
	answered := map[string]bool{}
	until(func() bool {
		time.Sleep(100 * time.Millisecond)
		for _, body := range b.Signals() {
			answered[body] = true
		}
		return len(answered) == requests
	})
	note := fmt.Sprintf("%d answers to %d requests, through moto", len(b.Signals()), requests)
	return result{ms: time.Since(began).Seconds() * 1000, mib: memory(daemon.Pid, "VmHWM"), note: note}
}
