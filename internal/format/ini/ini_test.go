package ini

import (
	"strings"
	"testing"
)

func TestValues(t *testing.T) {
	for text, want := range map[string]string{
		"[s]\nKey : a=b:c ; #d `e` \"f\"  \n":          "a=b:c ; #d `e` \"f\"",
		"\ufeff  [s] note\r\n  key=a\r\n  other=b\r\n": "a",
		"[s]\nkey=a\n  b\n\n# note\n\t\tc\n\n\nx=1":    "a\nb\n\nc",
		"[s]\rkey=a\r": "a",
		"[DEFAULT]\nkey=%(Who)s 1%% %F %(%T)T 2%\n[s]\nwho=%(x)s\nx=me": "me 1% %F %(%T)T 2%",
		"[s]\nkey=a\n[t]\nkey=b\n[s]\nkey=c":                            "c",
	} {
		var c Config
		if err := c.Read("f", []byte(text)); err != nil {
			t.Errorf("%q: %v", text, err)
		} else if got, err := c.Section("s").Get("key"); err != nil || got.Text != want {
			t.Errorf("%q: got %+v, %v; want %q", text, got, err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"key=a":             "f:1:1: this line comes before any [section]",
		"[s]\n\nsecret":     "f:3:1: expected key=value",
		"[s]\n=a":           "f:2:1: expected key=value",
		"[s]\nkey=%(gone)s": "f:2:1: key: there is no key for %(gone)s",
		"[s]\nkey=%(key)s":  "circle",
		"[s]\nkey=a\nkey=b": "f:3:1: warning: this key or section is repeated",
	} {
		var r Reader
		var c Config
		if r.Add(&c, "f", []byte(text)) {
			r.Get(c.Section("s"), "key")
		}
		if len(r.Problems) != 1 || !strings.Contains(r.Problems[0].Text()+r.Problems[0].String(), want) {
			t.Errorf("%q: got %v, want %s", text, r.Problems, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("[DEFAULT]\na: %(b)s%%\n[s]\n; note\nb = 1\n  2\n")
	f.Fuzz(func(t *testing.T, text string) {
		var c Config
		if err := c.Read("f", []byte(text)); err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Errorf("an error without a place: %v", err)
		}
		for _, s := range c.Sections {
			for _, key := range s.Keys() {
				got, err := s.Get(key)
				if !strings.Contains(s.Raw(key).Text, "%") && (err != nil || got.Text != s.Raw(key).Text) {
					t.Errorf("%q became %+v, %v", s.Raw(key).Text, got, err)
				}
			}
		}
	})
}
