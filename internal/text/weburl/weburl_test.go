package weburl

import "testing"

func TestRedact(t *testing.T) {
	for location, want := range map[string]string{
		"https://u:secret@host:8443/a@b?sig=secret#secret": "https://host:8443/a@b",
		"https://u:se/cr?et@host/a":                        "https://host/a",
		"https://host?to=a@secret":                         "https://host",
		"https://u:se@cr#et@host/a":                        "https://host/a",
		"/tmp/what?.rpm":                                   "/tmp/what?.rpm",
	} {
		if got := Redact(location); got != want {
			t.Errorf("%s: got %s, want %s", location, got, want)
		}
	}
}

func TestParseEscapesStrays(t *testing.T) {
	u, err := Parse(" https://host/100% é%2F?a b\n")
	if want := "https://host/100%25%20%C3%A9%2F?a%20b"; err != nil || u.String() != want {
		t.Errorf("got %v, %v; want %s", u, err, want)
	}
}

func TestNoPieceOfAPasswordBecomesTheHost(t *testing.T) {
	u, err := Parse("https://u:se@cr#et@host/a@b#c")
	if err != nil {
		t.Fatal(err)
	}
	if password, _ := u.User.Password(); password != "se@cr#et" || u.Host != "host" || u.Fragment != "c" {
		t.Errorf("got %#v", u)
	}
}
