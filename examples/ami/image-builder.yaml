# An EC2 Image Builder component. The build instance's role needs s3:GetObject on Source.
name: cfn-bootstrap
description: Installs cfn-bootstrap on any Linux image, from the bare binary.
schemaVersion: 1.0

parameters:
  - Source:
      type: string
      description: Where cfn-bootstrap-linux-amd64 or cfn-bootstrap-linux-arm64 is, as s3://bucket/key
  - Sha256:
      type: string
      description: Its line's first word in SHA256SUMS

phases:
  - name: build
    steps:
      - name: Download
        action: S3Download
        inputs:
          - source: "{{ Source }}"
            destination: /root/cfn-bootstrap
      - name: Install
        action: ExecuteBash
        inputs:
          commands:
            - set -e
            - echo '{{ Sha256 }}  /root/cfn-bootstrap' | sha256sum --check
            - chmod +x /root/cfn-bootstrap
            - /root/cfn-bootstrap install
            - rm /root/cfn-bootstrap
  - name: validate
    steps:
      - name: Version
        action: ExecuteBash
        inputs:
          commands:
            - /opt/aws/bin/cfn-init --version
