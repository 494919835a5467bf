package platform

import (
	"strings"
	"testing"
)

func TestOverlay(t *testing.T) {
	for _, c := range []struct{ own, fresh, want string }{
		{"ComputerName=OLD", "COMPUTERNAME=NEW", "COMPUTERNAME=NEW"},
		{"FROM_USER_DATA=a=b", "ADDED=1", "FROM_USER_DATA=a=b ADDED=1"},
		{`PATH=C:\mine;c:\windows\;`, `Path=C:\new;C:\Windows`, `Path=C:\new;C:\Windows;C:\mine`},
		{"https_proxy=own AWS_REGION=own", "HTTPS_PROXY=new AWS_REGION=new", "https_proxy=own AWS_REGION=own"},
		{"CA_OVERRIDE=own CFN_HOOK_NAME=own", "CA_OVERRIDE=new CFN_HOOK_NAME=new", "CA_OVERRIDE=own CFN_HOOK_NAME=own"},
		{"", "NO_PROXY=new CFN_INIT_SIGNAL=true", "NO_PROXY=new"},
	} {
		if got := strings.Join(overlay(strings.Fields(c.own), strings.Fields(c.fresh)), " "); got != c.want {
			t.Errorf("%s, in a boot with %s, became %s, want %s", c.own, c.fresh, got, c.want)
		}
	}
}
