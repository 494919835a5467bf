Description: >-
  A group of web servers from a stock image, which read a secret, enter service only once they are healthy, and are
  updated in place. One host tries an update first. If it fails, both it and the stack roll back.

# Deploy this file each time, with CAPABILITY_IAM and CAPABILITY_AUTO_EXPAND.
# The stack's "existing template" is already expanded, so it has only the old gate.
Transform: AWS::LanguageExtensions

Parameters:
  Bucket:
    Type: String
    AllowedPattern: "[a-z0-9.-]+"
    Description: A private bucket in this region. It has the program, and gets the rollouts and the failure reports.
  Checksum:
    Type: String
    AllowedPattern: "[0-9a-f]{64}"
    Description: >-
      The SHA-256 of cfn-bootstrap-linux-amd64, from SHA256SUMS. Upload the program as cfn-bootstrap/CHECKSUM.
      A new one replaces the instances.
  Release:
    Type: CommaDelimitedList
    Default: "1"
    AllowedPattern: "[A-Za-z0-9]+"
    Description: One name, such as a build's number. The stack waits for an update only if it has a new one.
  Directives:
    Type: String
    Default: gzip on;
    Description: Part of nginx's configuration
  ImageId:
    Type: AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>
    Default: /aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64

Resources:
  ApiKey:
    Type: AWS::SecretsManager::Secret
    Properties:
      GenerateSecretString:
        ExcludePunctuation: true

  Group:
    Type: AWS::AutoScaling::AutoScalingGroup
    Metadata:
      # The handle is here and not in UserData, where a change would replace the instances.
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
            /etc/nginx/default.d/api.conf:
              content: !Sub |
                location /api/ {
                    if ($http_x_api_key != "{{instance:secretsmanager:${ApiKey}}}") { return 403; }
                    return 200;
                }
          commands:
            validate:
              command: nginx -t
          services:
            systemd:
              nginx:
                enabled: true
                ensureRunning: true
                files: [/etc/nginx/default.d/site.conf, /etc/nginx/default.d/api.conf]
    CreationPolicy:
      ResourceSignal:
        Count: 2
        Timeout: PT20M
    # For a new image or new UserData.
    UpdatePolicy:
      AutoScalingRollingUpdate:
        MinInstancesInService: 2
        PauseTime: PT20M
        WaitOnResourceSignals: true
        SuspendProcesses: [HealthCheck, ReplaceUnhealthy, AZRebalance, AlarmNotification, ScheduledActions]
    Properties:
      MinSize: "2"
      MaxSize: "4"
      # This is the default VPC. For another, give VPCZoneIdentifier here, and the launch template SecurityGroupIds.
      AvailabilityZones:
        - Fn::Select: [0, !GetAZs ""]
        - Fn::Select: [1, !GetAZs ""]
      LaunchTemplate:
        LaunchTemplateId: !Ref LaunchTemplate
        Version: !GetAtt LaunchTemplate.LatestVersionNumber
      LifecycleHookSpecificationList:
        - LifecycleHookName: launch
          LifecycleTransition: autoscaling:EC2_INSTANCE_LAUNCHING
          HeartbeatTimeout: 300
          DefaultResult: ABANDON

  # A wait condition waits only when it is created, so each release gets a new one, with a new handle.
  Fn::ForEach::Gates:
    - Name
    - !Ref Release
    - Handle${Name}:
        Type: AWS::CloudFormation::WaitConditionHandle
      Gate${Name}:
        Type: AWS::CloudFormation::WaitCondition
        DependsOn: Group
        Properties:
          Handle:
            Ref: !Sub Handle${Name}
          # The group's MinSize, and time for each of those hosts in turn. Change them only with a new release.
          Count: 2
          Timeout: "1920"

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
        - PolicyName: cfn-bootstrap
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Ref ApiKey
              - Effect: Allow
                Action: s3:GetObject
                Resource:
                  - !Sub arn:${AWS::Partition}:s3:::${Bucket}/cfn-bootstrap/${Checksum}
                  - !Sub arn:${AWS::Partition}:s3:::${Bucket}/fleet/${AWS::StackName}/Group/*/rollouts/*
              - Effect: Allow
                Action: s3:PutObject
                Resource:
                  - !Sub arn:${AWS::Partition}:s3:::${Bucket}/fleet/${AWS::StackName}/Group/*/rollouts/*
                  - !Sub arn:${AWS::Partition}:s3:::${Bucket}/fleet/${AWS::StackName}/Group/*/hosts/*
                  - !Sub arn:${AWS::Partition}:s3:::${Bucket}/reports/${AWS::StackName}/Group/*
              - Effect: Allow
                Action: autoscaling:DescribeAutoScalingInstances
                Resource: "*"
              # By its tags, since the group depends on this role.
              - Effect: Allow
                Action: [autoscaling:CompleteLifecycleAction, autoscaling:RecordLifecycleActionHeartbeat]
                Resource: "*"
                Condition:
                  StringEquals:
                    aws:ResourceTag/aws:cloudformation:stack-id: !Ref AWS::StackId
                    aws:ResourceTag/aws:cloudformation:logical-id: Group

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
        MetadataOptions:
          HttpTokens: required
        UserData:
          Fn::Base64: !Sub |
            #!/bin/bash
            # imds PATH prints an item of the instance's metadata.
            imds() {
              endpoint=$(printenv AWS_EC2_METADATA_SERVICE_ENDPOINT || echo http://169.254.169.254)
              ask() { curl -fsS --noproxy '*' --max-time 5 --retry 4 --retry-all-errors "$@"; }
              token=$(ask -X PUT -H 'X-aws-ec2-metadata-token-ttl-seconds: 60' "$endpoint/latest/api/token") &&
                ask -H "X-aws-ec2-metadata-token: $token" "$endpoint/latest/$1"
            }

            # s3_get URL REGION FILE downloads with the instance's role. Before 7.86, curl can't sign for a role itself.
            s3_get() (
              set +x # a trace would put the role's keys in the log
              role=$(imds meta-data/iam/security-credentials/) && keys=$(imds "meta-data/iam/security-credentials/$role") || exit
              field() { printf %s "$keys" | grep -o "\"$1\" *: *\"[^\"]*" | cut -d'"' -f4; }
              sha256() { openssl dgst -sha256 -r "$@" | cut -c-64; }
              now=$(date -u +%Y%m%dT%H%M%SZ)
              day=$(echo "$now" | cut -c-8)
              scope=$day/$2/s3/aws4_request
              names='host;x-amz-content-sha256;x-amz-date;x-amz-security-token'
              headers=$(printf '%s\n' "host:$(echo "$1" | cut -d/ -f3)" x-amz-content-sha256:UNSIGNED-PAYLOAD \
                "x-amz-date:$now" "x-amz-security-token:$(field Token)")
              request=$(printf 'GET\n/%s\n\n%s\n\n%s\nUNSIGNED-PAYLOAD' "$(echo "$1" | cut -d/ -f4-)" "$headers" "$names" | sha256)
              key=key:AWS4$(field SecretAccessKey)
              for part in "$day" "$2" s3 aws4_request "$(printf 'AWS4-HMAC-SHA256\n%s\n%s\n%s' "$now" "$scope" "$request")"; do
                signature=$(printf %s "$part" | sha256 -mac HMAC -macopt "$key")
                key=hexkey:$signature
              done
              printf '%s\nauthorization: AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s\n' \
                "$headers" "$(field AccessKeyId)" "$scope" "$names" "$signature" |
                curl -fsS --connect-timeout 10 --speed-time 30 --retry 4 --retry-all-errors -H @- -o "$3" "$1"
            )

            # install_cfn_bootstrap URL REGION SHA256 runs nothing that has another checksum.
            install_cfn_bootstrap() (
              file=$(mktemp /usr/local/bin/cfn-bootstrap.XXXXXX) || exit # /tmp may be noexec
              trap 'rm -f "$file"' EXIT
              s3_get "$1" "$2" "$file" || { echo "cannot download $1" >&2; exit 1; }
              [ "$(sha256sum <"$file" | cut -c-64)" = "$3" ] || { echo "$1 doesn't have the checksum $3" >&2; exit 1; }
              chmod 700 "$file" && "$file" install
            )

            # signal_failure ENDPOINT STACK RESOURCE needs neither cfn-bootstrap nor a role: it signs with the instance's identity.
            signal_failure() (
              set +x
              document=$(printf %s "$(imds dynamic/instance-identity/document)" | base64 -w0)
              signature=$(imds dynamic/instance-identity/signature | tr -d '\n')
              echo "Authorization: CFN_V1 $document:$signature" |
                curl -fsS --max-time 30 --retry 4 --retry-all-errors -H @- -H 'Accept: application/json' -o /dev/null -G "$1" \
                  -d Action=SignalResource -d Version=2010-05-15 -d ContentType=JSON -d Status=FAILURE \
                  --data-urlencode "StackName=$2" -d "LogicalResourceId=$3" -d "UniqueId=$(imds meta-data/instance-id)"
            )

            program=https://s3.${AWS::Region}.${AWS::URLSuffix}/${Bucket}/cfn-bootstrap/${Checksum}
            install_cfn_bootstrap "$program" ${AWS::Region} ${Checksum} || {
              signal_failure https://cloudformation.${AWS::Region}.${AWS::URLSuffix}/ ${AWS::StackId} Group
              exit 1
            }
            /usr/local/bin/cfn-init --stack ${AWS::StackId} --resource Group \
              --signal --gate --lifecycle-hook launch --rollback --prune --no-bak --watch=1m --watch-secrets 1h \
              --timeout 10m --wait-for http://localhost/ --wait-timeout 1m \
              --fleet s3://${Bucket}/fleet/ --report-to s3://${Bucket}/reports/

Outputs:
  Fleet:
    Description: "The place for: cfn-bootstrap fleet PLACE"
    Value: !Sub s3://${Bucket}/fleet/${AWS::StackName}/
  Reports:
    Description: "The place for: cfn-bootstrap reports PLACE"
    Value: !Sub s3://${Bucket}/reports/${AWS::StackName}/
