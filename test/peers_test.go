package test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/test/internal/testhost"
)

const moto = testhost.Cache + "/moto/bin"

// withMoto is onHost for a test that needs moto.
func withMoto(t *testing.T, test func(*testing.T)) {
	t.Helper()
	if testhost.Unavailable() == nil && !exists(moto+"/moto_server") {
		testhost.Skip(t, errors.New("moto is not installed; test/provision does that"))
	}
	onHost(t, false, test)
}

// boto runs Python with client(SERVICE), for a moto at the endpoint.
func (w *world) boto(endpoint, script string) string {
	w.t.Helper()
	return w.sh(fmt.Sprintf(`%s/python - <<'END'
import boto3, json
def client(service, key='any', secret='any', **more):
    return boto3.client(service, 'us-east-1', endpoint_url=%q, aws_access_key_id=key, aws_secret_access_key=secret,
        verify='/etc/ssl/certs/ca-certificates.crt', **more)
%s
END`, moto, endpoint, script))
}

func TestAgainstMetadataMock(t *testing.T) {
	onHost(t, false, func(t *testing.T) {
		w := newWorld(t)
		const mock = "AWS_EC2_METADATA_SERVICE_ENDPOINT=http://127.0.0.1:1338 "
		for _, version := range []string{"", "--imdsv2"} {
			server := w.start("exec " + testhost.Cache + "/bin/ec2-metadata-mock -n 127.0.0.1 -p 1338 " + version)
			w.eventually("curl -s 127.0.0.1:1338")
			w.sh(mock + "cfn-signal '" + fakeaws.HandleURL("h") + "'")
			if signals := w.Signals(); !strings.Contains(signals[len(signals)-1], `"UniqueId":"i-1234567890abcdef0"`) {
				t.Errorf("signals: %q", signals)
			}
			// The stand-in doesn't know the mock's credentials, so a refusal shows that they were read and used.
			for flags, want := range map[string]string{
				"":                            "signed with the instance's identity for us-east-1",
				"--role baskinc-role":         "signed with the instance's role",
				"--role some-other-role-name": `this instance's role is "baskinc-role"`,
			} {
				output, _ := w.try(mock + "cfn-get-metadata -s demo -r Web " + flags)
				if !strings.Contains(output, want) {
					t.Errorf("%s %s: %s", version, flags, output)
				}
			}
			kill(server)
		}
	})
}

func TestSignalIDWithoutIMDS(t *testing.T) {
	onHost(t, false, func(t *testing.T) {
		w := newWorld(t)
		w.InjectFault("imds", "403", 100)
		const signal = "cfn-signal " + stackFlags + " --access-key " + fakeaws.AccessKey +
			" --secret-key " + fakeaws.SecretKey
		w.sh(signal + "; echo 127.0.1.1 testhost.example.test testhost >>/etc/hosts; " + signal)
		want := []string{"Web SUCCESS from testhost by keys", "Web SUCCESS from testhost.example.test by keys"}
		if got := w.Signals(); !slices.Equal(got, want) {
			t.Errorf("signals: %q", got)
		}
	})
}

func TestS3AgainstMoto(t *testing.T) {
	withMoto(t, func(t *testing.T) {
		w := newWorld(t)
		const host = "s3.us-east-1.amazonaws.com"
		pair, err := w.KeyPair(host)
		check(t, err)
		check(t, os.WriteFile(w.dir+"/moto.pem", pair, 0o600))
		w.sh("echo 127.0.0.2 " + host + " >>/etc/hosts")
		w.start("exec " + moto + "/moto_server -H 127.0.0.2 -p 443 -c moto.pem -k moto.pem")
		w.eventually("curl -s https://" + host)
		made := strings.Fields(w.boto("https://"+host, `
from botocore.config import Config
s3, iam = client('s3', config=Config(signature_version='s3v4', s3={'addressing_style': 'path'})), client('iam')
s3.create_bucket(Bucket='bucket')
s3.put_object(Bucket='bucket', Key='dir/a-b.txt', Body=b'from moto')
iam.create_user(UserName='u')
iam.put_user_policy(UserName='u', PolicyName='p', PolicyDocument=json.dumps(
    {'Version': '2012-10-17', 'Statement': [{'Effect': 'Allow', 'Action': 's3:*', 'Resource': '*'}]}))
key = iam.create_access_key(UserName='u')['AccessKey']
print(key['AccessKeyId'], key['SecretAccessKey'],
    s3.generate_presigned_url('get_object', {'Bucket': 'bucket', 'Key': 'dir/a-b.txt'}))`))
		download := func(url, secret string) (string, int) {
			metadata := initOf(object{"files": object{"/srv/f": object{"source": url, "authentication": "keys"}}})
			if secret != "" {
				keys := object{"type": "S3", "accessKeyId": made[0], "secretKey": secret}
				metadata["AWS::CloudFormation::Authentication"] = object{"keys": keys}
			}
			w.SetMetadata("Web", marshal(t, metadata))
			return w.try("rm -f /srv/f; cfn-init " + stackFlags + "; cat /srv/f")
		}
		const url = "https://" + host + "/bucket/dir/a-b.txt"
		w.Change(func(w *fakeaws.Config) { w.NoRole = true })
		output, status := download(url, "")
		if status != 1 || !strings.Contains(output, "HTTP 403") || !strings.Contains(output, "unsigned") {
			t.Errorf("anonymous: exit status %d: %s", status, output)
		}
		if output, _ := download(made[2], ""); output != "from moto" {
			t.Errorf("presigned: %s", output)
		}
		// From here on moto checks signatures.
		w.sh("curl -fsS -H Content-Type:text/plain -d 0 https://" + host + "/moto-api/reset-auth")
		if output, _ := download(url, made[1]); output != "from moto" {
			t.Errorf("signed: %s", output)
		}
		output, _ = download(url, "wrong")
		if !strings.Contains(output, `SignatureDoesNotMatch`) || !strings.Contains(output, `entry "keys"`) {
			t.Errorf("wrongly signed: %s", output)
		}
	})
}
