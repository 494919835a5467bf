// One instance on an image like Ubuntu's, with all that the walkthrough's group leaves out.
import { App, Stack, aws_ec2 as ec2, aws_s3 as s3, aws_ssm as ssm } from "aws-cdk-lib";
import { HealthCheck, InitSecret, InstanceInit } from "cdk-cfn-bootstrap";

const stack = new Stack(new App(), "One");
const token = ssm.StringParameter.fromSecureStringParameterAttributes(stack, "Token", { parameterName: "/app/token" });
const settings = s3.Bucket.fromBucketName(stack, "Settings", "settings");

const init = ec2.CloudFormationInit.fromConfigSets({
  configSets: { web: ["content", "server", "release"] },
  configs: {
    content: new ec2.InitConfig([
      ec2.InitSource.fromAsset("/srv/site", "site"),
      ec2.InitFile.fromAsset("/srv/motd", "motd"),
      ec2.InitFile.fromS3Object("/srv/settings", settings, "web/settings.txt"),
      ec2.InitFile.fromString("/srv/live/token", InitSecret.fromSsmParameter(token)),
      ec2.InitCommand.shellCommand('printf %s "$TOKEN" >/root/token', {
        env: { TOKEN: InitSecret.fromSsmParameter(token) },
      }),
    ]),
    // The server reads the token and the release only as it starts. Both files are in other configs, and the
    // service has no restart handle.
    server: new ec2.InitConfig([
      ec2.InitService.systemdConfigFile("site", {
        command: "/bin/sh -c 'cp /srv/live/* /srv/site/; exec python3 -m http.server -b 127.0.0.1 -d /srv/site 8080'",
      }),
      ec2.InitService.enable("site", { serviceManager: ec2.ServiceManager.SYSTEMD }),
    ]),
    release: new ec2.InitConfig([ec2.InitFile.fromString("/srv/live/release", process.env.RELEASE ?? "first")]),
  },
});

const userData = new ec2.MultipartUserData();
userData.addUserDataPart(ec2.UserData.forLinux({ shebang: "#!/bin/sh -eux" }), ec2.MultipartBody.SHELL_SCRIPT, true);

const instance = new ec2.Instance(stack, "Server", {
  vpc: new ec2.Vpc(stack, "Vpc", { maxAzs: 1 }),
  instanceType: new ec2.InstanceType("t3.micro"),
  machineImage: ec2.MachineImage.fromSsmParameter(
    "/aws/service/canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id",
    { os: ec2.OperatingSystemType.LINUX, userData },
  ),
  userDataCausesReplacement: true,
});
new InstanceInit(stack, "Site", {
  instance,
  init,
  configSets: ["web"],
  healthChecks: [
    HealthCheck.unit("site"),
    HealthCheck.tcp(8080),
    HealthCheck.command(`[ "$(curl -s localhost:8080/release)" != 'it''s 100% bad' ]`),
  ],
});
