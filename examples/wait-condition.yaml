Description: An instance that hands a value back to its stack through a wait condition.

Parameters:
  ImageId:
    Type: AWS::EC2::Image::Id
    Description: An image with cfn-bootstrap installed
  SubnetId:
    Type: AWS::EC2::Subnet::Id
    Description: A subnet with a route to CloudFormation and S3

Resources:
  Handle:
    Type: AWS::CloudFormation::WaitConditionHandle

  Worker:
    Type: AWS::EC2::Instance
    Metadata:
      AWS::CloudFormation::Init:
        config:
          commands:
            make_id:
              command: cat /proc/sys/kernel/random/uuid >/etc/worker-id
              test: test ! -s /etc/worker-id
    Properties:
      ImageId: !Ref ImageId
      InstanceType: t3.micro
      SubnetId: !Ref SubnetId
      UserData:
        Fn::Base64: !Sub |
          #!/bin/bash
          /opt/aws/bin/cfn-init --stack ${AWS::StackName} --resource Worker --region ${AWS::Region}
          /opt/aws/bin/cfn-signal -e $? --data "$(cat /etc/worker-id)" '${Handle}'

  Ready:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn: Worker
    Properties:
      Handle: !Ref Handle
      Timeout: "600"

Outputs:
  WorkerId:
    Description: A JSON object of the instance's id and the value that it sent
    Value: !GetAtt Ready.Data
