package secret

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/internal/text/secretref"
)

func TestValueCannotBePrinted(t *testing.T) {
	value := NewValue("hunter2")
	holder := struct {
		Open   Value
		hidden Value
	}{value, value}
	encoded, err := json.Marshal(holder)
	if string(encoded) != `{"Open":"****"}` || err != nil {
		t.Errorf("JSON: %s, %v", encoded, err)
	}
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
		got := fmt.Sprintf(verb, holder)
		if !strings.Contains(got, Mask) || strings.Contains(got, "hunter2") || strings.Contains(got, "68756e") {
			t.Errorf("%s: %s", verb, got)
		}
	}
}

// sourceOf counts the reads of each id.
func sourceOf(values map[string]string, reads map[string]int) Source {
	return func(_ context.Context, objects []secretref.Object) (map[secretref.Object]Result, error) {
		results := map[secretref.Object]Result{}
		for _, o := range objects {
			reads[o.ID]++
			if value, ok := values[o.ID]; ok {
				results[o] = Result{Value: NewValue(value)}
			} else if o.ID != "unanswered" {
				results[o] = Result{Err: errors.New("not found")}
			}
		}
		return results, nil
	}
}

func TestExpand(t *testing.T) {
	values := map[string]string{
		"db":    `{"text": "a\"b\u00e9", "port": 5432, "on": true, "list": [1, "x"], "none": null, "empty": ""}`,
		"loop":  "{{instance:ssm:other}}",
		"plain": "hunter2",
	}
	reads := map[string]int{}
	var redactor Redactor
	r := NewResolver(sourceOf(values, reads), &redactor)
	for body, want := range map[string]string{
		"secretsmanager:db::text":  `<a"bé>`,
		"secretsmanager:db::port":  "<5432>",
		"secretsmanager:db::on":    "<true>",
		"secretsmanager:db::list":  `<[1, "x"]>`,
		"secretsmanager:db::empty": "<>",
		"ssm:loop":                 "<{{instance:ssm:other}}>",
		"secretsmanager:db::none":  `cannot read {{instance:secretsmanager:db::none}}: the secret's key "none" is null`,
		"secretsmanager:db::Text":  `cannot read {{instance:secretsmanager:db::Text}}: the secret has no key "Text"`,
		"ssm:unanswered": "cannot read {{instance:ssm:unanswered}}: " +
			"the service's reply has no value for it",
		"secretsmanager:plain::k": "cannot read {{instance:secretsmanager:plain::k}}: " +
			`the secret is not a JSON object, so it has no key "k"`,
	} {
		value, err := r.Expand(t.Context(), "<{{instance:"+body+"}}>")
		got := value.Reveal()
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
	if got := fmt.Sprint(reads); got != "map[db:1 loop:1 plain:1 unanswered:1]" {
		t.Errorf("reads: %s", got)
	}
	if got := redactor.Message("port 5432"); got != "port ****" {
		t.Errorf("the redactor was not told: %s", got)
	}
}

func TestLoadNamesEveryFailure(t *testing.T) {
	r := NewResolver(sourceOf(map[string]string{"b": "x"}, map[string]int{}), &Redactor{})
	err := r.Load(t.Context(),
		secretref.Find("{{instance:ssm:c}} {{instance:ssm:b}} {{instance:ssm:a}} {{instance:ssm:a}}"))
	want := "cannot read {{instance:ssm:a}}: not found\ncannot read {{instance:ssm:c}}: not found"
	if err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}
