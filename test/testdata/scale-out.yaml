Description: >-
  A group whose instances read a secret at boot, and enter service only once they are healthy, also when it
  scales out. One that fails leaves its report in CloudWatch Logs, and is replaced.

Parameters:
  ImageId:
    Type: AWS::EC2::Image::Id
    Description: An Amazon Linux 2023 image with cfn-bootstrap installed
  SubnetIds:
    Type: List<AWS::EC2::Subnet::Id>
  SecurityGroupId:
    Type: AWS::EC2::SecurityGroup::Id

Resources:
  ApiKey:
    Type: AWS::SecretsManager::Secret
    Properties:
      GenerateSecretString:
        ExcludePunctuation: true

  # A failure rolls the stack back, and its reports must outlast that. Delete the log group yourself.
  Reports:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      RetentionInDays: 30

  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: ec2.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: boot
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Ref ApiKey
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt Reports.Arn
              - Effect: Allow
                Action: autoscaling:DescribeAutoScalingInstances
                Resource: "*"
              # By its tag, since the group depends on this role.
              - Effect: Allow
                Action:
                  - autoscaling:CompleteLifecycleAction
                  - autoscaling:RecordLifecycleActionHeartbeat
                  - autoscaling:SetInstanceHealth
                Resource: "*"
                Condition:
                  StringEquals:
                    aws:ResourceTag/aws:cloudformation:stack-id: !Ref AWS::StackId

  Profile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      Roles: [!Ref Role]

  LaunchTemplate:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateData:
        ImageId: !Ref ImageId
        InstanceType: t3.micro
        IamInstanceProfile: {Arn: !GetAtt Profile.Arn}
        SecurityGroupIds: [!Ref SecurityGroupId]
        MetadataOptions:
          HttpTokens: required
          InstanceMetadataTags: enabled  # then a tag key with a space or a slash fails the launch
        UserData:
          Fn::Base64: !Sub |
            #!/bin/bash
            /opt/aws/bin/cfn-init --from-tags --timeout 10m --wait-for http://localhost/ \
              --signal=Group --lifecycle-hook launch --mark-unhealthy --report-to logs://${Reports}

  # The instances' tags name the group, so the Metadata is here.
  Group:
    Type: AWS::AutoScaling::AutoScalingGroup
    Metadata:
      AWS::CloudFormation::Init:
        config:
          packages:
            yum:
              nginx: []
          files:
            /usr/share/nginx/html/index.html:
              content: <h1>Ready</h1>
              mode: "000644"
            /etc/nginx/default.d/api.conf:
              content: !Sub |
                location /api/ {
                    if ($http_x_api_key != "{{instance:secretsmanager:${ApiKey}}}") { return 403; }
                }
          services:
            systemd:
              nginx:
                enabled: true
                ensureRunning: true
                files: [/etc/nginx/default.d/api.conf]
    CreationPolicy:
      ResourceSignal:
        Count: 2
        Timeout: PT20M
    Properties:
      MinSize: "2"
      MaxSize: "10"
      VPCZoneIdentifier: !Ref SubnetIds
      LaunchTemplate:
        LaunchTemplateId: !Ref LaunchTemplate
        Version: !GetAtt LaunchTemplate.LatestVersionNumber
      LifecycleHookSpecificationList:
        - LifecycleHookName: launch
          LifecycleTransition: autoscaling:EC2_INSTANCE_LAUNCHING
          HeartbeatTimeout: 300
          DefaultResult: ABANDON
