import { Token } from "aws-cdk-lib";

/** A check that a host must pass, at its first boot and after each update. It runs on the host itself. */
export class HealthCheck {
  /** Passes if a URL, such as `http://localhost/health`, answers with a status of 2xx. */
  public static http(url: string): HealthCheck {
    const check = new HealthCheck(url);
    if (!/^https?:\/\/\S+$/.test(url) || !URL.canParse(url)) {
      throw new Error(`HealthCheck.http() takes a URL such as http://localhost/health, got ${JSON.stringify(url)}`);
    }
    return check;
  }

  /** Passes if a port on localhost takes a connection. */
  public static tcp(port: number): HealthCheck {
    const check = new HealthCheck(`tcp://localhost:${port}`);
    if (!Number.isInteger(port) || port < 1 || port > 65535) {
      throw new Error(`HealthCheck.tcp() takes a port from 1 to 65535, got ${port}`);
    }
    return check;
  }

  /** Passes if a systemd unit is active, and stays so without a restart. */
  public static unit(name: string): HealthCheck {
    const check = new HealthCheck(`unit:${name}`);
    if (!/^\w[\w:.@\\-]*$/.test(name)) {
      throw new Error(`HealthCheck.unit() takes the name of a unit, got ${JSON.stringify(name)}`);
    }
    return check;
  }

  /** Passes if a shell command exits with 0. It runs as root, and its text is logged. */
  public static command(command: string): HealthCheck {
    if (command.trim() === "" || /[\r\n\0]/.test(command)) {
      throw new Error("HealthCheck.command() takes one line of shell; put a longer script in an InitFile");
    }
    return new HealthCheck(`cmd:${command}`);
  }

  /** The check, as `cfn-init --wait-for` takes it. */
  public readonly waitFor: string;

  private constructor(waitFor: string) {
    // Such a value can't be quoted for the shell, and a change to it would replace the hosts.
    if (Token.isUnresolved(waitFor)) {
      throw new Error(
        "a health check can't hold a secret, or a value that is known only at deployment; " +
          "write the value to an InitFile, and read it in HealthCheck.command()",
      );
    }
    this.waitFor = waitFor;
  }
}
