package main

import (
	"fmt"
	"os"
	"strings"
)

// growthWorkloads returns pairs of workloads. The second of each pair has ten times the input of the first.
func growthWorkloads() []workload {
	return []workload{
		{"hup-10-hooks", true, hooks(10, 1, 50<<10, true)},
		{"hup-100-hooks", true, hooks(100, 1, 50<<10, true)},
		{"hup-10-failing", true, hooks(10, 1, 50<<10, false)},
		{"hup-100-failing", true, hooks(100, 1, 50<<10, false)},
		{"hup-10-resources", true, hooks(10, 10, 1<<10, true)},
		{"hup-100-resources", true, hooks(100, 100, 1<<10, true)},
		{"check-100KB", true, check(instances(50))},
		{"check-1MB", true, check(instances(500))},
		{"check-1000-files", true, check(withParameters(1000))},
		{"check-10000-files", true, check(withParameters(10_000))},
		{"check-16-handles", true, check(withHandles(16))},
		{"check-160-handles", true, check(withHandles(160))},
		{"check-20-conditions", true, check(withConditions(20))},
		{"check-200-conditions", true, check(withConditions(200))},
		{"masking-10-keys", true, masking(10, pemKey)},
		{"masking-100-keys", true, masking(100, pemKey)},
	}
}

// hooks times a poll in which every hook fires. They share the resources, whose Metadata has size bytes each.
func hooks(count, resources, size int, succeed bool) func(bench) result {
	return func(b bench) result {
		b.hook()
		for i := range resources {
			b.SetMetadata(fmt.Sprint("Web", i), fmt.Sprintf(`{"a": "new", "b": %q}`, strings.Repeat("x", size)))
		}
		must(os.WriteFile("/etc/cfn/hooks.conf", []byte(repeat(count, func(i int) string {
			return fmt.Sprintf("[h%d]\ntriggers=post.update\npath=Resources.Web%d.Metadata\n"+
				"action=echo >>/run/fired; %v\n", i, i%resources, succeed)
		})), 0o600))
		const poll, data = "cfn-hup --no-daemon", "/var/lib/cfn-hup/data/"
		const db = data + "metadata_db.json"
		sh(poll + `; sed 's/"new"/"old"/g' ` + db + " >outdated")
		outdate := "rm -rf /run/fired " + data + "attempts*; cp outdated " + db + "; sync " + db
		r := timing{before: outdate, command: poll}.measure()
		r.note = sh("wc -l </run/fired") + " fired"
		return r
	}
}

func check(template func() string) func(bench) result {
	return func(bench) result {
		text := template()
		must(os.WriteFile("template.yaml", []byte(text), 0o600))
		r := timing{command: "cfn-init --check --template template.yaml"}.measure()
		r.note = fmt.Sprintf("%d KB", len(text)/1000)
		return r
	}
}

func repeat(count int, part func(i int) string) string {
	var all strings.Builder
	for i := range count {
		all.WriteString(part(i))
	}
	return all.String()
}

// instance is a resource whose UserData runs cfn-init, and then cfn-signal with the given receiver.
func instance(id, files, receiver string) string {
	return fmt.Sprintf(`  %s:
    Type: AWS::EC2::Instance
    CreationPolicy: {ResourceSignal: {Timeout: PT10M}}
    Metadata:
      AWS::CloudFormation::Init:
        config:
          files: %s
    Properties:
      UserData:
        Fn::Base64: !Sub |
          #!/bin/bash
          cfn-init -s ${AWS::StackName} -r %[1]s --region ${AWS::Region}
          cfn-signal -e $? %[3]s
`, id, files, receiver)
}

func ownResource(id string) string { return "--stack ${AWS::StackName} --resource " + id }

// filesWith returns count files. content is a format string that is given each file's number.
func filesWith(count int, content string) string {
	return entries(count, func(i int) string { return fmt.Sprintf("/data/%d: {content: "+content+"}", i) })
}

func parameters(count int) string {
	return "Parameters: " + entries(count, func(i int) string { return fmt.Sprintf("P%d: {Default: a}", i) }) + "\n"
}

func instances(count int) func() string {
	return func() string {
		files := filesWith(10, `"`+strings.Repeat(`key=%[1]d\n`, 20)+`"`)
		return "Resources:\n" + repeat(count, func(i int) string {
			id := fmt.Sprint("Web", i)
			return instance(id, files, ownResource(id))
		})
	}
}

// withParameters is one instance, with a parameter for each of its files.
func withParameters(count int) func() string {
	return func() string {
		return parameters(count) + "Resources:\n" + instance("Web", filesWith(count, "!Ref P%[1]d"), ownResource("Web"))
	}
}

// withConditions is one instance, with a condition for each of its files.
func withConditions(count int) func() string {
	return func() string {
		conditions := entries(count, func(i int) string { return fmt.Sprintf("C%d: !Equals [!Ref P%[1]d, b]", i) })
		return parameters(count) + "Conditions: " + conditions + "\nResources:\n" +
			instance("Web", filesWith(count, "!If [C%[1]d, a, b]"), ownResource("Web"))
	}
}

// withHandles has a wait handle and a wait condition for each instance.
func withHandles(count int) func() string {
	return func() string {
		return "Resources:\n" + repeat(count, func(i int) string {
			return instance(fmt.Sprint("Web", i), filesWith(1, "a%[1]d"), fmt.Sprintf(`"${Handle%d}"`, i)) +
				fmt.Sprintf(`  Handle%d: {Type: "AWS::CloudFormation::WaitConditionHandle"}
  Wait%[1]d: {Type: "AWS::CloudFormation::WaitCondition", Properties: {Handle: !Ref Handle%[1]d, Timeout: 600}}
`, i)
		})
	}
}
