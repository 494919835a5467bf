package input

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/cfn-bootstrap/internal/format/ini"
)

func TestLaterFilesWin(t *testing.T) {
	t.Chdir(t.TempDir())
	err := os.CopyFS(".", fstest.MapFS{
		"main":       {Data: []byte("[s]\na=main\nb=main\nc=main")},
		"d/1":        {Data: []byte("[s]\nb=1\nc=1")},
		"d/2":        {Data: []byte("[s]\nc=2")},
		"d/3/nested": {Data: []byte("[s]\nc=nested")},
		"d/unwanted": {Data: []byte("not INI")},
	})
	if err != nil {
		t.Fatal(err)
	}
	var r ini.Reader
	var c ini.Config
	if !INIFiles(&r, &c, "main", "d", func(name string) bool { return name != "unwanted" }) {
		t.Fatal(r.Problems)
	}
	s := c.Section("s")
	if got := r.Text(s, "a") + r.Text(s, "b") + r.Text(s, "c"); got != "main12" {
		t.Errorf("got %s", got)
	}
	if INIFile(&r, &c, "gone") || !strings.Contains(r.Problems[0].Text(), "gone: cannot read it: no such file") {
		t.Errorf("for a missing file: %v", r.Problems)
	}
}
