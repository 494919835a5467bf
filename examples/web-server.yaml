Description: One web server that signals once it serves its page, and follows stack updates.

Parameters:
  ImageId:
    Type: AWS::EC2::Image::Id
    Description: An Amazon Linux 2023 image with cfn-bootstrap installed
  SubnetId:
    Type: AWS::EC2::Subnet::Id
    Description: A subnet with a route to CloudFormation and the package repositories
  SecurityGroupId:
    Type: AWS::EC2::SecurityGroup::Id
  Greeting:
    Type: String
    Default: Hello

Resources:
  WebServer:
    Type: AWS::EC2::Instance
    CreationPolicy:
      ResourceSignal:
        Timeout: PT15M
    Metadata:
      AWS::CloudFormation::Init:
        config:
          packages:
            yum:
              nginx: []
          files:
            /usr/share/nginx/html/index.html:
              content: !Sub <h1>${Greeting}</h1>
              mode: "000644"
            /etc/cfn/cfn-hup.conf:
              content: !Sub |
                [main]
                stack=${AWS::StackId}
                region=${AWS::Region}
                interval=5
              mode: "000400"
            /etc/cfn/hooks.d/reapply.conf:
              content: !Sub |
                [reapply]
                triggers=post.update
                path=Resources.WebServer.Metadata.AWS::CloudFormation::Init
                action=/opt/aws/bin/cfn-init --stack ${AWS::StackName} --resource WebServer --region ${AWS::Region}
                timeout=15m
              mode: "000400"
          services:
            systemd:
              nginx:
                enabled: true
                ensureRunning: true
              cfn-hup:
                enabled: true
                ensureRunning: true
                files:
                  - /etc/cfn/cfn-hup.conf
                  - /etc/cfn/hooks.d/reapply.conf
    Properties:
      ImageId: !Ref ImageId
      InstanceType: t3.micro
      SubnetId: !Ref SubnetId
      SecurityGroupIds: [!Ref SecurityGroupId]
      UserData:
        Fn::Base64: !Sub |
          #!/bin/bash
          /opt/aws/bin/cfn-init --stack ${AWS::StackName} --resource WebServer --region ${AWS::Region} \
            --timeout 10m --signal --wait-for http://localhost/ --wait-timeout 2m

Outputs:
  Address:
    Value: !GetAtt WebServer.PrivateIp
