Description: >-
  cfn-bootstrap's acceptance test, which the script beside it runs. It has never run on AWS.
  Each check that passes sends a signal with its name, which shows among the stack's events.

Transform: AWS::LanguageExtensions

Parameters:
  SubnetId:
    Type: AWS::EC2::Subnet::Id
    Description: A subnet with a route to S3, CloudFormation, Auto Scaling and Secrets Manager
  Bucket:
    Type: String
  Prefix:
    Type: String
    Description: Where private.txt is, and where reports and the rollout go
  RpmUrl: {Type: String}
  DebUrl: {Type: String}
  MsiUrl: {Type: String}
  Phase:
    Type: String
    Default: boot
    AllowedValues: [boot, update, broken]
  Release:
    Type: CommaDelimitedList
    Default: First
    Description: What the fleet is to roll out. Its hosts reject Bad.
  AmazonLinuxImage:
    Type: AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>
    Default: /aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64
  UbuntuImage:
    Type: AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>
    Default: /aws/service/canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id
  WindowsImage:
    Type: AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>
    Default: /aws/service/ami-windows-latest/Windows_Server-2022-English-Core-Base

Conditions:
  IsUpdate: !Equals [!Ref Phase, update]
  IsBroken: !Equals [!Ref Phase, broken]

Resources:
  Secret:
    Type: AWS::SecretsManager::Secret
    Properties:
      GenerateSecretString: {PasswordLength: 24, ExcludePunctuation: true}

  # It has no right to CloudFormation, so only the instance's identity can read Metadata and signal.
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: "sts:AssumeRole"}
      Policies:
        - PolicyName: acceptance
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: "secretsmanager:GetSecretValue", Resource: !Ref Secret}
              - Effect: Allow
                Action: s3:GetObject
                Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket}/${Prefix}/private.txt
              - Effect: Allow
                Action: s3:PutObject
                Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket}/${Prefix}/reports/*
  Profile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      Roles: [!Ref Role]

  Handle:
    Type: AWS::CloudFormation::WaitConditionHandle
  HandleSignalled:
    Type: AWS::CloudFormation::WaitCondition
    Properties: {Handle: !Ref Handle, Count: 3, Timeout: "1800"}
  Booted:
    Type: AWS::CloudFormation::WaitCondition
    CreationPolicy: {ResourceSignal: {Count: 9, Timeout: PT30M}}
  Updated:
    Type: AWS::CloudFormation::WaitCondition
    Condition: IsUpdate
    CreationPolicy: {ResourceSignal: {Count: 3, Timeout: PT10M}}
  RolledBack:
    Type: AWS::CloudFormation::WaitCondition
    Condition: IsBroken
    CreationPolicy: {ResourceSignal: {Count: 3, Timeout: PT10M}}

  Linux:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateData:
        InstanceType: t3.nano
        IamInstanceProfile: {Arn: !GetAtt Profile.Arn}
        MetadataOptions: {HttpTokens: required}
    Metadata:
      AWS::CloudFormation::Authentication:
        bucket: {type: S3, roleName: !Ref Role, buckets: [!Ref Bucket]}
      AWS::CloudFormation::Init:
        configSets:
          boot: [identity, download, secret, phase, watch]
          update: [phase]
        identity:
          files:
            /opt/acceptance/pass:
              mode: "000755"
              content: !Sub |
                #!/bin/sh
                /opt/aws/bin/cfn-signal --stack ${AWS::StackId} --resource "$1" --id "$(cat /etc/acceptance)-$2"
          commands:
            pass: {command: /opt/acceptance/pass Booted identity}
        download:
          files:
            /opt/acceptance/private.txt:
              source: !Sub https://${Bucket}.s3.${AWS::Region}.${AWS::URLSuffix}/${Prefix}/private.txt
          commands:
            pass: {command: grep -q private /opt/acceptance/private.txt && /opt/acceptance/pass Booted download}
        secret:
          files:
            /opt/acceptance/secret:
              content: !Sub "{{instance:secretsmanager:${Secret}}}"
          commands:
            pass: {command: "grep -qxE '[[:alnum:]]{24}' /opt/acceptance/secret && /opt/acceptance/pass Booted secret"}
        phase:
          files:
            /opt/acceptance/phase: {content: !Ref Phase}
          commands:
            reject: {command: "! grep -q broken /opt/acceptance/phase"}
        watch:
          files:
            /opt/acceptance/update:
              mode: "000755"
              content: !Sub |
                #!/bin/sh
                if /opt/aws/bin/cfn-init --stack ${AWS::StackId} --resource Linux --configsets update --rollback; then
                  grep -q update /opt/acceptance/phase && /opt/acceptance/pass Updated update
                else
                  grep -qv broken /opt/acceptance/phase && grep -q rolled-back /var/lib/cfn-init/last-run.json &&
                    /opt/acceptance/pass RolledBack rollback
                fi
            /etc/cfn/cfn-hup.conf:
              content: !Sub |
                [main]
                stack=${AWS::StackId}
                interval=20s
            /etc/cfn/hooks.d/update.conf:
              content: |
                [update]
                triggers=post.update
                path=Resources.Linux.Metadata.AWS::CloudFormation::Init.phase
                action=/opt/acceptance/update
          services:
            systemd:
              cfn-hup: {enabled: true, ensureRunning: true}

  AmazonLinux:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref AmazonLinuxImage
      SubnetId: !Ref SubnetId
      LaunchTemplate: {LaunchTemplateId: !Ref Linux, Version: "1"}
      UserData:
        Fn::Base64: !Sub |
          #!/bin/bash
          echo al2023 >/etc/acceptance
          command -v cfn-bootstrap || { curl -fsSo /root/ours.rpm '${RpmUrl}' && rpm -U /root/ours.rpm; }
          /opt/aws/bin/cfn-init --stack ${AWS::StackId} --resource Linux --configsets boot --timeout 10m \
            --signal='${Handle}' --report-to s3://${Bucket}/${Prefix}/reports/

  Ubuntu:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref UbuntuImage
      SubnetId: !Ref SubnetId
      LaunchTemplate: {LaunchTemplateId: !Ref Linux, Version: "1"}
      UserData:
        Fn::Base64: !Sub |
          #!/bin/bash
          echo ubuntu >/etc/acceptance
          command -v cfn-bootstrap || { curl -fsSo /root/ours.deb '${DebUrl}' && dpkg -i /root/ours.deb; }
          /opt/aws/bin/cfn-init --stack ${AWS::StackId} --resource Linux --configsets boot --timeout 10m \
            --signal='${Handle}' --report-to s3://${Bucket}/${Prefix}/reports/

  Windows:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref WindowsImage
      InstanceType: t3.micro
      SubnetId: !Ref SubnetId
      IamInstanceProfile: !Ref Profile
      UserData:
        Fn::Base64: !Sub |
          <powershell>
          $ProgressPreference = 'SilentlyContinue'
          Get-Item "$env:ProgramData\Package Cache\*\aws-cfn-bootstrap*.exe" -ErrorAction SilentlyContinue |
            ForEach-Object { Start-Process -Wait $_.FullName '/uninstall /quiet /norestart' }
          Get-Package 'aws-cfn-bootstrap*' -ProviderName msi -ErrorAction SilentlyContinue | Uninstall-Package -Force
          Invoke-WebRequest -UseBasicParsing -OutFile C:\ours.msi '${MsiUrl}'
          $status = (Start-Process -Wait -PassThru msiexec '/i C:\ours.msi /qn /norestart /l* C:\ours.log').ExitCode
          if ($status -notin 0, 3010) {
            $failure = @{Status = 'FAILURE'; UniqueId = 'windows'; Data = ''; Reason = "msiexec exited with $status"}
            Invoke-WebRequest -UseBasicParsing -Method Put -ContentType '' -Body (ConvertTo-Json $failure) '${Handle}'
            exit 1
          }
          & 'C:\Program Files\Amazon\cfn-bootstrap\cfn-init.exe' --stack ${AWS::StackId} --resource Windows `
            --configsets boot --timeout 10m '--signal=${Handle}' --report-to s3://${Bucket}/${Prefix}/reports/
          </powershell>
    Metadata:
      AWS::CloudFormation::Authentication:
        bucket: {type: S3, roleName: !Ref Role, buckets: [!Ref Bucket]}
      AWS::CloudFormation::Init:
        configSets:
          boot: [identity, download, secret, phase, watch]
          update: [phase]
        identity:
          files:
            C:\acceptance\pass.cmd:
              content: !Sub |
                "%ProgramFiles%\Amazon\cfn-bootstrap\cfn-signal.exe" --stack ${AWS::StackId} --resource %1 --id windows-%2
          commands:
            pass: {command: C:\acceptance\pass.cmd Booted identity, waitAfterCompletion: "0"}
        download:
          files:
            C:\acceptance\private.txt:
              source: !Sub https://${Bucket}.s3.${AWS::Region}.${AWS::URLSuffix}/${Prefix}/private.txt
          commands:
            pass:
              command: findstr private C:\acceptance\private.txt && C:\acceptance\pass.cmd Booted download
              waitAfterCompletion: "0"
        secret:
          files:
            C:\acceptance\secret:
              content: !Sub "{{instance:secretsmanager:${Secret}}}"
          commands:
            pass:
              command: findstr /v instance C:\acceptance\secret >NUL && C:\acceptance\pass.cmd Booted secret
              waitAfterCompletion: "0"
        phase:
          files:
            C:\acceptance\phase: {content: !Ref Phase}
          commands:
            reject: {command: findstr /v broken C:\acceptance\phase, waitAfterCompletion: "0"}
        watch:
          files:
            C:\acceptance\update.cmd:
              content: !Sub |
                "%ProgramFiles%\Amazon\cfn-bootstrap\cfn-init.exe" --stack ${AWS::StackId} --resource Windows --configsets update --rollback
                if errorlevel 1 goto failed
                findstr update C:\acceptance\phase && C:\acceptance\pass.cmd Updated update
                exit /b
                :failed
                findstr /v broken C:\acceptance\phase && find "rolled-back" C:\cfn\cfn-init\last-run.json >NUL && C:\acceptance\pass.cmd RolledBack rollback
            C:\cfn\cfn-hup.conf:
              content: !Sub |
                [main]
                stack=${AWS::StackId}
                interval=20s
            C:\cfn\hooks.d\update.conf:
              content: |
                [update]
                triggers=post.update
                path=Resources.Windows.Metadata.AWS::CloudFormation::Init.phase
                action=C:\acceptance\update.cmd
          services:
            windows:
              cfn-hup: {enabled: true, ensureRunning: true}

  # A rollout. The role has the least policy that the manual gives, and one more right for the reports.
  FleetRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: "sts:AssumeRole"}
      Policies:
        - PolicyName: rollout
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket}/${Prefix}/fleet/*/rollouts/*
              - Effect: Allow
                Action: s3:PutObject
                Resource:
                  - !Sub arn:${AWS::Partition}:s3:::${Bucket}/${Prefix}/fleet/*/hosts/*
                  - !Sub arn:${AWS::Partition}:s3:::${Bucket}/${Prefix}/reports/*
              - {Effect: Allow, Action: "autoscaling:DescribeAutoScalingInstances", Resource: "*"}
  FleetProfile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      Roles: [!Ref FleetRole]

  Fn::ForEach::Gates:
    - Name
    - !Ref Release
    - FleetHandle${Name}:
        Type: AWS::CloudFormation::WaitConditionHandle
      Rollout${Name}:
        Type: AWS::CloudFormation::WaitCondition
        DependsOn: Fleet
        Properties:
          Handle:
            Ref: !Sub FleetHandle${Name}
          Count: 3
          Timeout: "900"

  FleetTemplate:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateData:
        ImageId: !Ref AmazonLinuxImage
        InstanceType: t3.nano
        IamInstanceProfile: {Arn: !GetAtt FleetProfile.Arn}
        MetadataOptions: {HttpTokens: required}
        UserData:
          Fn::Base64: !Sub |
            #!/bin/bash
            command -v cfn-bootstrap || { curl -fsSo /root/ours.rpm '${RpmUrl}' && rpm -U /root/ours.rpm; }
            /opt/aws/bin/cfn-init --stack ${AWS::StackId} --resource Fleet --timeout 10m --rollback --watch=20s \
              --gate --fleet s3://${Bucket}/${Prefix}/fleet/ --report-to s3://${Bucket}/${Prefix}/reports/

  Fleet:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      MinSize: "3"
      MaxSize: "3"
      VPCZoneIdentifier: [!Ref SubnetId]
      LaunchTemplate:
        LaunchTemplateId: !Ref FleetTemplate
        Version: !GetAtt FleetTemplate.LatestVersionNumber
    Metadata:
      cfn-bootstrap:
        gate:
          Ref: !Join ["", [FleetHandle, !Join ["", !Ref Release]]]
      AWS::CloudFormation::Init:
        config:
          files:
            /opt/acceptance/release: {content: !Join ["", !Ref Release]}
          commands:
            reject: {command: "sleep 10; ! grep -q Bad /opt/acceptance/release"}
