Description: An Auto Scaling group whose rolling update replaces an instance only once its successor is healthy.

Parameters:
  ImageId:
    Type: AWS::EC2::Image::Id
    Description: An Amazon Linux 2023 image with cfn-bootstrap installed
  SubnetIds:
    Type: List<AWS::EC2::Subnet::Id>
  SecurityGroupId:
    Type: AWS::EC2::SecurityGroup::Id
  Release:
    Type: String
    Default: "1"
    AllowedPattern: "[A-Za-z0-9.-]+"

Resources:
  LaunchTemplate:
    Type: AWS::EC2::LaunchTemplate
    Metadata:
      AWS::CloudFormation::Init:
        configSets:
          boot: [install, release]
        install:
          packages:
            yum:
              nginx: []
        release:
          files:
            /usr/share/nginx/html/index.html:
              content: !Sub <h1>Release ${Release}</h1>
              mode: "000644"
          services:
            sysvinit:
              nginx:
                enabled: true
                ensureRunning: true
    Properties:
      LaunchTemplateData:
        ImageId: !Ref ImageId
        InstanceType: t3.micro
        SecurityGroupIds: [!Ref SecurityGroupId]
        MetadataOptions:
          HttpTokens: required
        # Metadata alone makes no new version of a launch template, so the release is in UserData too.
        UserData:
          Fn::Base64: !Sub |
            #!/bin/bash
            # Release ${Release}
            /opt/aws/bin/cfn-init --stack ${AWS::StackName} --resource LaunchTemplate --region ${AWS::Region} --configsets boot
            /opt/aws/bin/cfn-signal -e $? --stack ${AWS::StackName} --resource Group --region ${AWS::Region} \
              --wait-for http://localhost/

  Group:
    Type: AWS::AutoScaling::AutoScalingGroup
    CreationPolicy:
      ResourceSignal:
        Count: 2
        Timeout: PT15M
    UpdatePolicy:
      AutoScalingRollingUpdate:
        MinInstancesInService: 2
        MaxBatchSize: 1
        PauseTime: PT15M
        WaitOnResourceSignals: true
        SuspendProcesses: [HealthCheck, ReplaceUnhealthy, AZRebalance, AlarmNotification, ScheduledActions]
    Properties:
      MinSize: "2"
      MaxSize: "4"
      DesiredCapacity: "2"
      VPCZoneIdentifier: !Ref SubnetIds
      LaunchTemplate:
        LaunchTemplateId: !Ref LaunchTemplate
        Version: !GetAtt LaunchTemplate.LatestVersionNumber
