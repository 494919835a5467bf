Description: A web server that is updated in place. If it rejects an update, both it and the stack roll back.

# Deploy this file each time, with CAPABILITY_AUTO_EXPAND. The stack's "existing template" is already expanded.
Transform: AWS::LanguageExtensions

Parameters:
  Release:
    Type: CommaDelimitedList
    Default: "1"
    AllowedPattern: "[A-Za-z0-9]+"
    Description: One name, such as a build's number. An update is gated only if it has a new one.
  ImageId:
    Type: AWS::EC2::Image::Id
    Description: An Amazon Linux 2023 image with cfn-bootstrap installed
  SubnetId:
    Type: AWS::EC2::Subnet::Id
    Description: A subnet with a route to CloudFormation, S3 and the package repositories
  SecurityGroupId:
    Type: AWS::EC2::SecurityGroup::Id
  Directives:
    Type: String
    Default: gzip on;
    Description: Part of nginx's configuration

Resources:
  # A wait condition waits only when it is created, so each release gets a new one, with a new handle.
  Fn::ForEach::Gates:
    - Name
    - !Ref Release
    - Handle${Name}:
        Type: AWS::CloudFormation::WaitConditionHandle
      Gate${Name}:
        Type: AWS::CloudFormation::WaitCondition
        DependsOn: WebServer
        Properties:
          Handle:
            Ref: !Sub Handle${Name}
          Timeout: "900"
          Count: 1

  WebServer:
    Type: AWS::EC2::Instance
    Metadata:
      # The handle is here and not in UserData, where a change would restart the instance.
      cfn-bootstrap:
        gate:
          Ref: !Join ["", [Handle, !Join ["", !Ref Release]]]
      AWS::CloudFormation::Init:
        config:
          packages:
            yum:
              nginx: []
          files:
            /etc/nginx/default.d/site.conf:
              content: !Ref Directives
              mode: "000644"
          commands:
            validate:
              command: nginx -t
          services:
            systemd:
              nginx:
                enabled: true
                ensureRunning: true
                files: [/etc/nginx/default.d/site.conf]
    Properties:
      ImageId: !Ref ImageId
      InstanceType: t3.micro
      SubnetId: !Ref SubnetId
      SecurityGroupIds: [!Ref SecurityGroupId]
      UserData:
        Fn::Base64: !Sub |
          #!/bin/bash -e
          /opt/aws/bin/cfn-init --stack ${AWS::StackId} --resource WebServer --gate --watch=1m \
            --rollback --timeout 10m --wait-for http://localhost/ --wait-timeout 1m
