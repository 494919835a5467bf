packages: {apt: {web: []}}
files:
  /etc/web.txt: {content: "${VALUE}"}
  /etc/cfn/cfn-hup.conf:
    content: |
      [main]
      stack=demo
      interval=1s
  /etc/cfn/hooks.d/reapply.conf:
    content: |
      [reapply]
      triggers=post.update
      path=Resources.Web.Metadata.AWS::CloudFormation::Init
      action=/opt/aws/bin/cfn-init -v --stack demo --resource Web --region us-east-1
      runas=root
services:
  sysvinit:
    cfn-hup: {enabled: true, ensureRunning: true, files: [/etc/cfn/cfn-hup.conf, /etc/cfn/hooks.d/reapply.conf]}
    web: {enabled: true, ensureRunning: true, files: [/etc/web.txt]}
