# Bakes cfn-bootstrap into Amazon Linux 2023:
#
#   make dist
#   packer init examples/ami
#   packer build -var region=us-east-1 -var rpm=dist/cfn-bootstrap-1.0.0-1.x86_64.rpm examples/ami

packer {
  required_plugins {
    amazon = {
      source  = "github.com/hashicorp/amazon"
      version = "~> 1"
    }
  }
}

variable "region" {
  type = string
}

variable "rpm" {
  type = string
}

source "amazon-ebs" "al2023" {
  region        = var.region
  instance_type = "t3.micro"
  ssh_username  = "ec2-user"
  ami_name      = "al2023-cfn-bootstrap-${formatdate("YYYYMMDD-hhmmss", timestamp())}"

  source_ami_filter {
    owners      = ["amazon"]
    most_recent = true
    filters = {
      name = "al2023-ami-2023.*-x86_64"
    }
  }
}

build {
  sources = ["source.amazon-ebs.al2023"]

  provisioner "file" {
    source      = var.rpm
    destination = "/tmp/cfn-bootstrap.rpm"
  }

  provisioner "shell" {
    inline = [
      "sudo dnf install -y /tmp/cfn-bootstrap.rpm",
      "/opt/aws/bin/cfn-init --version",
    ]
  }
}
