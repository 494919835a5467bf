// The source of ../cdk.out: CDK's own init, with a directory and a file as assets. To make that again:
//   npm install aws-cdk-lib constructs && node app.js
const { App, Stack, aws_ec2: ec2 } = require("aws-cdk-lib");

const app = new App({ outdir: "cdk.out", treeMetadata: false, stackTraces: false });
const stack = new Stack(app, "Site");
const restart = new ec2.InitServiceRestartHandle();

new ec2.Instance(stack, "Server", {
  vpc: new ec2.Vpc(stack, "Vpc", {
    maxAzs: 1,
    subnetConfiguration: [{ name: "Public", subnetType: ec2.SubnetType.PUBLIC }],
  }),
  instanceType: new ec2.InstanceType("t3.micro"),
  machineImage: ec2.MachineImage.latestAmazonLinux2023(),
  init: ec2.CloudFormationInit.fromElements(
    ec2.InitPackage.yum("nginx"),
    ec2.InitSource.fromAsset("/usr/share/nginx/html", "site"),
    ec2.InitFile.fromAsset("/etc/nginx/default.d/site.conf", "site.conf", { serviceRestartHandles: [restart] }),
    ec2.InitService.enable("nginx", { serviceRestartHandle: restart, serviceManager: ec2.ServiceManager.SYSTEMD }),
  ),
});

app.synth();
