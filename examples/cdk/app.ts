import { App, Stack, aws_autoscaling as autoscaling, aws_ec2 as ec2, aws_secretsmanager as secrets } from "aws-cdk-lib";
import { AutoScalingGroupInit, HealthCheck, InitSecret } from "cdk-cfn-bootstrap";

const stack = new Stack(new App(), "Web");
const vpc = new ec2.Vpc(stack, "Vpc", { maxAzs: 2, natGateways: 1 });
const apiKey = new secrets.Secret(stack, "ApiKey", {
  secretName: "web/api-key",
  generateSecretString: { excludePunctuation: true },
});

const init = ec2.CloudFormationInit.fromElements(
  ec2.InitPackage.yum("nginx"),
  ec2.InitFile.fromString("/etc/nginx/default.d/site.conf", "gzip on;"),
  ec2.InitFile.fromString(
    "/etc/nginx/default.d/api.conf",
    `location /api/ { if ($http_x_api_key != "${InitSecret.fromSecretsManager(apiKey)}") { return 403; } return 200; }`,
  ),
  ec2.InitService.enable("nginx"),
);

const autoScalingGroup = new autoscaling.AutoScalingGroup(stack, "Group", {
  vpc,
  instanceType: new ec2.InstanceType("t3.micro"),
  machineImage: ec2.MachineImage.latestAmazonLinux2023(),
  minCapacity: 2,
});
const healthChecks = [HealthCheck.http("http://localhost/")];
new AutoScalingGroupInit(stack, "Nginx", { autoScalingGroup, init, healthChecks });
