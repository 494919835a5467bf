package initconfig_test

import (
	"strings"
	"testing"
)

func TestModesInDecimal(t *testing.T) {
	problem := func(mode string) string {
		_, problems := selected(t, "{config: {files: {/a: {content: x, mode: "+mode+"}}}}", "default")
		return problems
	}
	for mode, want := range map[string]struct {
		read  uint32
		meant string
	}{
		"'256'": {0o400, "000400"}, "416": {0o640, "000640"}, "420": {0o644, "000644"}, "365": {0o555, "000555"},
		"384": {0o600, "000600"}, "448": {0o700, "000700"}, "493": {0o755, "000755"}, "1517": {0o2755, "002755"},
		"33188": {0o644, "100644"}, "41453": {0o755, "120755"},
		"504": {0o504, "000770"}, "2541": {0o2541, "004755"}, // as octal, these make sense too
	} {
		got := problem(mode)
		if !strings.Contains(got, ": warning: ") || !strings.HasSuffix(got, `write "`+want.meant+"\"\n") {
			t.Errorf("%s: got %q, want the advice %s", mode, got, want.meant)
		}
		if got := config(t, "{files: {/a: {content: x, mode: "+mode+"}}}").Files[0].Mode.V; got != want.read {
			t.Errorf("%s was read as %o, want %o", mode, got, want.read)
		}
	}
	if !config(t, "{files: {/a: {content: x, mode: 41453}}}").Files[0].Link {
		t.Error("an unquoted 0120755 is no link")
	}
	for mode := range strings.FieldsSeq(`400 440 444 500 510 511 540 544 550 555 600 640 644 660 664 666 700 711 750
		755 770 775 777 1777 2755 4755 120644 000400 '000256' '0420' 0o420`) {
		if got := problem(mode); got != "" {
			t.Errorf("%s: %s", mode, got)
		}
	}
	if got := config(t, "{files: {/a: {content: x, mode: '000256'}}}").Files[0].Mode.V; got != 0o256 {
		t.Errorf("000256 was read as %o", got)
	}
}
