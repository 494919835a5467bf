package initconfig_test

import (
	"fmt"
	"log"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
)

// Parse a resource's Metadata, expand a configSet, and list what cfn-init would do.
func Example() {
	metadata, err := document.Parse("web.yaml", []byte(`
AWS::CloudFormation::Init:
  configSets:
    default: [install, configure]
  install:
    packages:
      apt: {nginx: []}
  configure:
    files:
      /etc/motd: {content: Welcome, mode: "000644"}
`))
	if err != nil {
		log.Fatal(err)
	}
	block := initconfig.Parse(metadata)
	if block == nil {
		log.Fatal("the Metadata has no Init block")
	}
	configs, problems := block.Select("default")
	if initconfig.HasErrors(problems) {
		log.Fatal(problems)
	}

	for _, config := range configs {
		for _, packages := range config.Packages {
			for _, p := range packages.List {
				fmt.Printf("%s: install %s with %s\n", config.Name, p.Name, packages.Name)
			}
		}
		for _, file := range config.Files {
			fmt.Printf("%s: write %s with mode %04o (%s)\n", config.Name, file.Name, file.Mode.V, file.Pos)
		}
	}
	// Output:
	// install: install nginx with apt
	// configure: write /etc/motd with mode 0644 (web.yaml:10:7)
}

// Select reports every problem at once, each with its position. Only an error stops a run.
func ExampleInit_Select() {
	metadata, err := document.Parse("web.yaml", []byte(`
AWS::CloudFormation::Init:
  config:
    files:
      /etc/motd: {content: Welcome, onwer: root}
    commands:
      migrate: {cwd: /srv/app}
`))
	if err != nil {
		log.Fatal(err)
	}
	_, problems := initconfig.Parse(metadata).Select("default")
	for _, problem := range problems {
		fmt.Println(problem.Pos, problem.Severity, problem.Code)
	}
	fmt.Println("can run:", !initconfig.HasErrors(problems))
	// Output:
	// web.yaml:5:37 warning unknown-key
	// web.yaml:7:7 error missing-key
	// can run: false
}

// Metadata for a Windows host can be checked on any system. Windows paths ignore case and accept either slash.
func ExampleParseFor() {
	metadata, err := document.Parse("iis.json", []byte(`{"AWS::CloudFormation::Init": {"config": {
		"files": {"C:/Site/Web.config": {"content": "<configuration/>"}},
		"services": {"windows": {"w3svc": {"ensureRunning": true, "files": ["c:\\site\\web.config"]}}}
	}}}`))
	if err != nil {
		log.Fatal(err)
	}
	configs, problems := initconfig.ParseFor(initconfig.Windows, metadata).Select("default")
	if initconfig.HasErrors(problems) {
		log.Fatal(problems)
	}

	file, service := configs[0].Files[0], configs[0].Services[0]
	changed := initconfig.Windows.Trigger("files", "", file.Name)
	fmt.Printf("%s restarts %s: %v\n", file.Name, service.Name, service.Triggers[0].V == changed)
	// Output:
	// C:/Site/Web.config restarts w3svc: true
}

// Parsing never reads a secret. The content keeps its references, and Secrets lists them.
func ExampleFile_Secrets() {
	metadata, err := document.Parse("app.yaml", []byte(`
AWS::CloudFormation::Init:
  config:
    files:
      /etc/app.env:
        content: "TOKEN={{instance:ssm:/app/token}}"
`))
	if err != nil {
		log.Fatal(err)
	}
	configs, problems := initconfig.Parse(metadata).Select("default")
	if initconfig.HasErrors(problems) {
		log.Fatal(problems)
	}
	fmt.Println(configs[0].Files[0].Secrets())
	// Output:
	// [{{instance:ssm:/app/token}}]
}
