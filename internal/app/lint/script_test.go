package lint_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
)

const (
	target   = "--stack ${AWS::StackName} --resource Web"
	bash     = "#!/bin/bash\n"
	runInit  = "/opt/aws/bin/cfn-init -v " + target + "\n"
	andInit  = "/opt/aws/bin/cfn-init -v " + target
	signal   = "/opt/aws/bin/cfn-signal -e $? " + target + "\n"
	lost     = "/opt/aws/bin/cfn-signal ►-e $? " + target + "\n"
	succeed  = "cfn-signal -e 0 " + target + "\n"
	sendFail = "cfn-signal -e 1 " + target
)

func quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text)
	return strings.TrimSpace(quoted.String())
}

// spellings returns a template for each way in which people and tools write the same UserData.
func spellings(script string) map[string]string {
	const yaml = `Resources:
  Web:
    Type: AWS::EC2::Instance
    CreationPolicy: {ResourceSignal: {Timeout: PT10M}}
    Metadata: {AWS::CloudFormation::Init: {config: {commands: {a: {command: date}}}}}
    Properties:
      UserData:
        Fn::Base64: `
	const head = `{"Resources": {"Web": {
"Type": "AWS::EC2::Instance", "CreationPolicy": {"ResourceSignal": {"Timeout": "PT10M"}},
"Metadata": {"AWS::CloudFormation::Init": {"config": {"commands": {"a": {"command": "date"}}}}},
"Properties": {"UserData": {"Fn::Base64": `
	const indent = "\n          "
	var cdk, byLine []string
	for part := range strings.SplitSeq(strings.ReplaceAll(script, "${!", "${"), "${AWS::StackName}") {
		cdk = append(cdk, quote(part), `{"Ref": "AWS::StackName"}`)
	}
	for line := range strings.Lines(script) {
		byLine = append(byLine, "  - !Sub '"+strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "'", "''")+"'")
	}
	return map[string]string{
		"block":  yaml + "!Sub |2" + indent + strings.ReplaceAll(script, "\n", indent),
		"quoted": yaml + "!Sub " + regexp.MustCompile(`\\n(\w|/)`).ReplaceAllString(quote(script), `\n\`+indent+"$1"),
		"lines":  yaml + "!Join" + indent + `- "\n"` + indent + "-" + indent + strings.Join(byLine, indent),
		"JSON":   head + `{"Fn::Sub": ` + quote(script) + "}}}}}}",
		"CDK":    head + `{"Fn::Join": ["", [` + "\n" + strings.Join(cdk[:len(cdk)-1], ",\n") + "\n]]}}}}}}",
	}
}

// In each script, ► stands before the mistake.
func expectScripts(t *testing.T, want string, scripts map[string]string) {
	t.Helper()
	for name, script := range scripts {
		for spelling, marked := range spellings(script) {
			t.Run(name+"/"+spelling, func(t *testing.T) { expect(t, marked, want) })
		}
	}
}

func multipart(kind, body string) string {
	return "Content-Type: multipart/mixed; boundary=\"//\"\nMIME-Version: 1.0\n\n" +
		"--//\nContent-Type: text/cloud-config\n\npackages: [git]\n\n" +
		"--//\nContent-Type: " + kind + "; charset=\"us-ascii\"\n\n" + body + "--//--\n"
}

func TestRightAnswers(t *testing.T) {
	const onExit = "trap 'cfn-signal -e $? " + target + "' EXIT\n"
	expectScripts(t, "", map[string]string{
		"plain":          bash + runInit + signal,
		"saved status":   bash + runInit + "rc=$?\necho done\ncfn-signal -e \"$rc\" " + target,
		"local status":   bash + "f() {\n" + runInit + "local rc=$?\ndate\nreturn $rc\n}\nf\n" + signal,
		"trap on EXIT":   "#!/bin/bash -xe\n" + onExit + runInit + "echo done\n",
		"trap on ERR":    "#!/bin/bash -ex\ntrap '" + sendFail + "' ERR\n" + runInit + "echo ok\n" + signal,
		"inherited trap": bash + "set -Ee\ntrap '" + sendFail + "' ERR\nf() {\n" + runInit + "}\nf\n" + succeed,
		"trap function": bash + "function bye(){\ncode=$?\ncfn-signal -e $code " + target +
			" || echo no\n}\ntrap bye EXIT\nset -e\n" + runInit,
		"unseen handler": "#!/bin/bash -e\ntrap /opt/report.sh ERR\n" + runInit + succeed,
		"CDK":            "#!/bin/bash -e\n(\n  set +e\n  " + runInit + signal + "  cat /var/log/cfn-init.log >&2\n)",
		"or saved":       "#!/bin/bash -e\nrc=0\n" + andInit + " || rc=$?\ncfn-signal -e $rc " + target,
		"and or":         "#!/bin/bash -e\n" + andInit + " && rc=0 || rc=1\ncfn-signal --exit-code=$rc " + target,
		"or handler": "#!/bin/bash -e\ndie() { " + sendFail + " -r \"$1\"; exit 1; }\n" + andInit +
			" || die no\n" + succeed,
		"and":             bash + andInit + " && echo ok\n" + signal,
		"if":              "#!/bin/bash -e\nif " + andInit + "; then\n" + succeed + "else\n" + signal + "fi",
		"tested status":   bash + runInit + "if [ $? -ne 0 ]; then " + sendFail + "; exit; fi\n" + succeed,
		"success flag":    bash + "ok=true\n" + andInit + " || ok=false\ncfn-signal -s $ok " + target,
		"subshell":        bash + "(\nset -e\n" + runInit + "echo ok\n)\n" + signal,
		"pipefail":        bash + "set -o pipefail\n" + andInit + " | tee /log\n" + signal,
		"PIPESTATUS":      bash + andInit + " | tee /log\ncfn-signal -e ${!PIPESTATUS[0]} " + target,
		"retries":         bash + "until " + andInit + "; do sleep 5; done\n" + succeed,
		"endless retries": bash + "while true; do " + andInit + " && break; sleep 5; done\n" + succeed,
		"retry function":  bash + "retry() { \"$@\" || \"$@\"; }\nretry " + runInit + signal,
		"a smoke test":    bash + runInit + "/opt/smoke-test.sh\n" + signal,
		"health check":    bash + runInit + "curl -f localhost\n" + signal,
		"own signal": "#!/bin/bash -e\nexec " + andInit +
			" --signal --timeout 8m --wait-for unit:a --wait-timeout 2m",
		"subcommand":     bash + "cfn-bootstrap init " + target + " --signal",
		"later flags":    bash + andInit + " --rollback --prune --resumable\n" + signal + "cfn-init --resume",
		"from tags":      bash + "cfn-init --from-tags --watch --signal",
		"prefixes":       bash + "cfn-init -vs${AWS::StackName} --res Web --configset default\n" + signal,
		"a reason":       bash + runInit + "cfn-signal -e $? -r 'Web' " + target,
		"unknown values": bash + "cfn-init " + target + " --timeout $T $MORE --region \"$(cat /r)\"\n" + signal,
		"not a call": bash + "echo cfn-init --nope\nln -s /a/cfn-signal -f /b\ncfn-init --version\n" +
			runInit + signal,
		"data":         bash + "cat >/etc/motd <<'EOF'\nif cfn-init --nope ( '\nEOF\n" + runInit + signal,
		"bash":         bash + "exec > >(tee /log) 2>&1\na=(1 2)\n[[ $a =~ ^(x|y)$ ]]\n((n++))\n" + runInit + signal,
		"Python":       "#!/usr/bin/env python3\nimport os\nos.system('cfn-init x; cfn-signal y')",
		"MIME":         multipart("text/x-shellscript", bash+runInit+signal),
		"boothook":     multipart("text/cloud-boothook", runInit+signal),
		"cloud-config": "#cloud-config\nruncmd:\n- " + runInit + "- " + signal,
		"include":      "#include\nhttps://example.test/boot\n",
		"downloaded":   bash + "curl -o /tmp/boot.sh https://example.test/boot\nbash /tmp/boot.sh",
	})
}

func TestShellSyntax(t *testing.T) {
	expectScripts(t, "error shell-syntax", map[string]string{
		"no fi":   bash + "►if true; then\n" + runInit + signal,
		"no done": bash + runInit + "►for a in b; do\n" + signal,
		"a quote": bash + "echo é ►\"x\n" + runInit + signal,
		"a stray": bash + runInit + signal + "►fi\n",
		"MIME":    multipart("text/x-shellscript", bash+runInit+signal+"►done\n"),
	})
	expectScripts(t, "warning shell-syntax", map[string]string{
		"a trap":        bash + "trap '►if x; then y' EXIT\n" + runInit + signal,
		"here-document": bash + "cat >/a ►<<EOF\nx\n  EOF\n" + runInit + signal,
	})
	expectScripts(t, "error no-shebang", map[string]string{
		"none":     "►" + runInit + signal,
		"misspelt": "►#/bin/bash\n" + runInit + signal,
		"too late": "►# boot\n" + bash + runInit + signal,
	})
	// Amazon Linux's cloud-init hands such a part to a shell.
	expectScripts(t, "warning no-shebang", map[string]string{
		"MIME": multipart("text/x-shellscript", "►"+runInit+signal),
	})
	expectScripts(t, "warning no-shebang", map[string]string{"not first": " ►" + bash + runInit + signal})
}

func TestFlags(t *testing.T) {
	const misspelt = "cfn-init ►--stakc ${AWS::StackName} -r Web"
	expectScripts(t, "error bad-flag", map[string]string{
		"misspelt":          bash + misspelt + "\n" + signal,
		"on a further line": bash + andInit + " \\\n  ►--regoin x\n" + signal,
		"ambiguous":         bash + andInit + " ►--re x\n" + signal,
		"one dash":          bash + andInit + " ►-region x\n" + signal,
		"a pasted dash":     bash + andInit + " ►–region x\n" + signal,
		"no value":          bash + andInit + " ►--region\n" + signal,
		"no value within":   bash + "cfn-init ►--stack --resource Web\n" + signal,
		"no status":         bash + runInit + "cfn-signal ►-e " + target,
		"a bad value":       bash + andInit + " ►--timeout 20\n" + signal,
		"a stray argument":  bash + andInit + " -c default, ►more\n" + signal,
		"no equals sign":    bash + andInit + " --signal ►Web\n",
		"no stack":          bash + runInit + "cfn-signal -e $? ►--resource Web",
		"no resource":       bash + "cfn-init ►-s ${AWS::StackName}\n" + signal,
		"reason":            bash + runInit + "cfn-signal -e $? --stack ${AWS::StackName} ►-r Web",
		"success":           bash + runInit + "cfn-signal -e $? ►-s ${AWS::StackName} --resource Web",
		"cfn-signal's":      bash + andInit + " ►-e 0\n" + signal,
		"cfn-init's":        bash + runInit + "cfn-signal ►-v -e $? " + target,
		"sudo and env":      bash + "sudo -E -u root env A=b timeout -k 5 20m " + misspelt + "\n" + signal,
		"exec":              bash + runInit + "exec cfn-signal ►--exitcode $? " + target,
		"a path variable":   bash + "BIN=/opt/aws/bin\nINIT=\"$BIN/cfn-init\"\n$INIT ►--nope\n" + signal,
		"an unknown path":   bash + "\"$(dirname $0)\"/" + misspelt + "\n" + signal,
		"which":             bash + "INIT=$(which cfn-init)\n$INIT ►--nope\n" + signal,
		"a flags variable":  bash + "ARGS=\"-v ►--nope\"\n" + andInit + " $ARGS\n" + signal,
		"a function":        bash + "f() {\n" + misspelt + "\n}\nf\n" + signal,
		"a function's":      bash + "f() { " + andInit + " \"$@\"; }\nf ►--nope\n" + signal,
		"a trap":            bash + "trap \"cfn-signal ►--nope -e \\$? " + target + "\" EXIT\n" + runInit,
		"sh -c":             bash + "sudo bash -c '" + misspelt + "'\n" + signal,
		"here-document":     bash + "bash <<EOF\n" + misspelt + "\nEOF\n" + signal,
		"a written script": bash + "cat >/b.sh <<'EOF'\n#!/bin/sh\n" + misspelt +
			"\nEOF\nchmod +x /b.sh\n/b.sh\n" + signal,
		"MIME":               multipart("text/x-shellscript", bash+misspelt+"\n"+signal),
		"cloud-config":       "#cloud-config\nruncmd:\n- " + misspelt + "\n- " + signal,
		"cloud-config, list": "#cloud-config\nruncmd:\n- [cfn-init, -v, ►--nope]\n- " + signal,
	})
	expectScripts(t, "warning bad-flag", map[string]string{
		"cfn-get-metadata": bash + "v=$(cfn-get-metadata " + target + " ►-c x)\n" + runInit + signal,
	})
}

func TestLostFailures(t *testing.T) {
	expectScripts(t, "warning skipped-signal", map[string]string{
		"shebang":          "#!/bin/bash ►-xe\n" + runInit + signal,
		"env":              "#!/usr/bin/env -S bash ►-e\n" + runInit + signal,
		"set":              bash + "set ►-euo pipefail\n" + runInit + succeed,
		"errexit":          bash + "set -x ►-o errexit\n" + runInit + signal,
		"saved too late":   bash + "set ►-e\n" + runInit + "rc=$?\ncfn-signal -e $rc " + target,
		"off too late":     bash + "set ►-e\n" + runInit + "set +e\n" + signal,
		"a function":       bash + "set ►-e\nmain() {\n" + runInit + signal + "}\nmain",
		"a subshell":       bash + "(\nset ►-e\n" + runInit + signal + ") 2>&1 | tee /log",
		"a silent trap":    bash + "set ►-e\ntrap 'rm -f /tmp/x' EXIT\n" + runInit + signal,
		"a trap too late":  bash + "set ►-e\n" + runInit + "trap '" + sendFail + "' ERR\n" + succeed,
		"a trap taken off": bash + "set ►-e\ntrap '" + sendFail + "' ERR\ntrap - ERR\n" + runInit + succeed,
		"a trap outside":   bash + "set ►-e\ntrap '" + sendFail + "' ERR\nf() {\n" + runInit + "}\nf\n" + succeed,
		"exit":             bash + andInit + " || ►exit 1\n" + signal,
		"MIME":             multipart("text/x-shellscript", "#!/bin/sh ►-e\n"+runInit+signal),
	})
	expectScripts(t, "warning lost-status", map[string]string{
		"echo":             bash + runInit + "echo done\n" + lost,
		"another command":  bash + runInit + "systemctl restart app\n" + lost,
		"no test":          bash + runInit + "docker pull a:latest\n" + lost,
		"an assignment":    bash + runInit + "A=b\n" + lost,
		"saved too late":   bash + runInit + "echo $?\nrc=$?\ncfn-signal ►-e $rc " + target,
		"saved and unused": bash + runInit + "rc=$?\n" + lost,
		"or true":          "#!/bin/bash -e\n" + andInit + " || ►true\n" + signal,
		"or echo":          bash + andInit + " || echo failed\n" + lost,
		"a pipe":           bash + andInit + " 2>&1 | tee /log\n" + lost,
		"a function":       bash + "log() { echo \"$1\"; }\n" + runInit + "log done\n" + lost,
		"in a trap":        "#!/bin/bash -e\nbye() {\necho bye\n" + lost + "}\ntrap bye EXIT\n" + runInit,
		"an early $?":      bash + "set -e\ntrap \"cfn-signal ►-e $? " + target + "\" EXIT\n" + runInit,
		"negated":          bash + "if ! " + andInit + "; then\n" + lost + "else\n" + succeed + "fi",
		"a second run":     bash + runInit + runInit + lost,
		"always 0":         bash + runInit + "cfn-signal ►-e 0 " + target,
		"no status":        bash + runInit + "►cfn-signal " + target,
		"cloud-config":     "#cloud-config\nruncmd:\n- " + runInit + "- echo done\n- " + lost,
	})
}

func TestLateSignals(t *testing.T) {
	expectScripts(t, "warning late-signal", map[string]string{
		"timeout":          bash + andInit + " ►--timeout 30m\n" + signal,
		"the default wait": bash + andInit + " --signal ►--timeout=6m --wait-for unit:a",
		"cfn-signal's":     bash + andInit + " ►--timeout 8m\ncfn-signal -e $? " + target + " --wait-for unit:a",
		"from tags":        bash + "cfn-init --from-tags --signal ►--timeout 1h",
		"a wait alone":     bash + runInit + "cfn-signal -e $? " + target + " --wait-for unit:a ►--wait-timeout 1h",
		"two runs":         bash + andInit + " ►--timeout 6m && " + andInit + " --timeout 6m\n" + signal,
	})
	expectScripts(t, "", map[string]string{
		"nothing to wait for": bash + andInit + " --signal --timeout 9m --wait-timeout 1h",
		"alternatives": bash + "if a; then " + andInit + " --timeout 6m; else " + andInit +
			" --timeout 7m; fi\n" + signal,
	})
}
