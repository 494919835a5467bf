# Metadata for cfn-init that needs no AWS and no root, and writes only under /tmp/cfn-hello.
AWS::CloudFormation::Init:
  configSets:
    default: [write, greet]
  write:
    files:
      /tmp/cfn-hello/greeting.txt:
        content: |
          Hello from {{name}}!
        context:
          name: cfn-init
        mode: "000644"
      /tmp/cfn-hello/settings.json:
        content:
          port: "8080"
  greet:
    commands:
      show_greeting:
        command: cat greeting.txt
        test: test -f greeting.txt
        cwd: /tmp/cfn-hello
