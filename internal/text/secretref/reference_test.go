package secretref

import (
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	const (
		parameter = "arn:aws-cn:ssm:cn-north-1:123456789012:parameter/app/token"
		secret    = "arn:aws:secretsmanager:eu-west-1:123456789012:secret:rds!db-a1B2c3"
	)
	for body, want := range map[string]Reference{
		"ssm:/app/token":          {Object: Object{Service: SSM, ID: "/app/token"}},
		"ssm:a.b_c-d:12":          {Object: Object{Service: SSM, ID: "a.b_c-d", Version: "12"}},
		"ssm:arn:3":               {Object: Object{Service: SSM, ID: "arn", Version: "3"}},
		"ssm:" + parameter + ":3": {Object: Object{Service: SSM, ID: parameter, Region: "cn-north-1", Version: "3"}},

		"secretsmanager:db":              {Object: Object{Service: SecretsManager, ID: "db"}},
		"secretsmanager:db::::":          {Object: Object{Service: SecretsManager, ID: "db"}},
		"secretsmanager:db:SecretString": {Object: Object{Service: SecretsManager, ID: "db"}},
		"secretsmanager:db::my clé":      {Object: Object{Service: SecretsManager, ID: "db"}, Key: "my clé"},
		"secretsmanager:db:SecretString:::v1": {
			Object: Object{Service: SecretsManager, ID: "db", Version: "v1"},
		},
		"secretsmanager:" + secret + ":SecretString:k:AWSPREVIOUS": {
			Object: Object{Service: SecretsManager, ID: secret, Region: "eu-west-1", Stage: "AWSPREVIOUS"}, Key: "k",
		},
	} {
		want.Text = "{{instance:" + body + "}}"
		if got, err := Parse(want.Text); got != want || err != nil {
			t.Errorf("%s: got %#v, %v", body, got, err)
		}
	}
}

func TestMalformedReferences(t *testing.T) {
	for text, want := range map[string]string{
		"{{instance:ssm:a\npassword=hunter2}}":                    "closing",
		"{{instance:ssm:a} hunter2":                               "closing",
		"{{ instance:ssm:a }}":                                    "no spaces",
		"{{instance:ssm:/{{env}}/a}}":                             "Fn::Sub",
		"{{instance:ssm-secure:a}}":                               "SecureStrings too",
		"{{instance:SecretsManager:a}}":                           "the service must be",
		"{{instance:ssm}}":                                        "needs a name",
		"{{instance:ssm:a hunter2}}":                              "needs a name",
		"{{instance:ssm:a:}}":                                     "version",
		"{{instance:ssm:a:0}}":                                    "version",
		"{{instance:ssm:a:label}}":                                "version",
		"{{instance:ssm:a:1:2}}":                                  "version",
		"{{instance:ssm:" + strings.Repeat("a", 2049) + "}}":      "limit",
		"{{instance:ssm:arn:aws:ssm:us-east-1}}":                  "ACCOUNT:parameter/NAME",
		"{{instance:ssm:arn:aws:s3:us-east-1:1:parameter/a}}":     "ACCOUNT:parameter/NAME",
		"{{instance:ssm:arn:aws:ssm:a.test/:1:parameter/a}}":      "ACCOUNT:parameter/NAME",
		"{{instance:ssm:arn:aws:ssm:cn-north-1:1:parameter/a}}":   "must be aws-cn",
		"{{instance:secretsmanager:arn:aws:secretsmanager:::db}}": "ACCOUNT:secret:NAME",
		"{{instance:secretsmanager:db:hunter2}}":                  ":SecretString:JSON-KEY",
		"{{instance:secretsmanager:db:SecretBinary}}":             ":SecretString:JSON-KEY",
		"{{instance:secretsmanager:db:::::}}":                     ":SecretString:JSON-KEY",
	} {
		found := Find("x " + text)
		if len(found) != 1 {
			t.Fatalf("%q: found %q", text, found)
		}
		_, err := Parse(found[0])
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.80q: got %v, want %s", text, err, want)
		}
	}
}

func TestFind(t *testing.T) {
	const a = "{{instance:ssm:a}}"
	for text, want := range map[string][]string{
		"instance:ssm:a {instance:ssm:a} {{resolve:ssm:a}} {{instance:node_cpu:rate5m}} {{instance:": nil,
		"{" + a + "}":      {a},
		a + a + " {{b}} .": {a, a},
	} {
		if got := Find(text); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", text, got)
		}
	}
}
