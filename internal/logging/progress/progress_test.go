package progress

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sirupsen/logrus/hooks/test"
)

type name string

func (n name) String() string { return string(n) }

func messages(entries *test.Hook) (lines []string) {
	for _, entry := range entries.AllEntries() {
		lines = append(lines, entry.Message)
	}
	return lines
}

// arrive adds a MiB at a time, between the monitor's ticks, for a while.
func arrive(d *Download, every, duration time.Duration) {
	for range duration / every {
		time.Sleep(every / 5)
		d.Add(1 << 20)
		time.Sleep(every - every/5)
	}
	synctest.Wait()
}

func TestSilenceIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log, entries := test.NewNullLogger()
		m := &Monitor{out: &out, width: func() int { return 0 }}
		stop := m.Watch(log)
		m.Begin(name("chatty"))
		for range 10 {
			time.Sleep(50 * time.Second)
			m.Alive()
		}
		m.Begin(name("stuck"))
		time.Sleep(3 * time.Minute)
		stop()
		want := []string{
			"still waiting for stuck, which has been silent for 1m0s",
			"still waiting for stuck, which has been silent for 2m0s",
		}
		if warnings := messages(entries); !slices.Equal(warnings, want) || out.Len() > 0 {
			t.Errorf("warnings %q, and without a terminal it wrote %q", warnings, out.String())
		}
	})
}

func TestStatusLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log, _ := test.NewNullLogger()
		m := &Monitor{out: &out, width: func() int { return 59 }}
		stop := m.Watch(log)
		m.Begin(name("a long step's name"))
		m.Download("ended").End()
		m.Download("queued").Set(0, 2<<20)
		d := m.Download("moving")
		d.Set(1<<20, 17<<20)
		arrive(d, tick, time.Second)
		fmt.Fprintln(m, "message")
		stop()
		want := "[1s] 5.0 MiB of 19.0 MiB, 4.0 MiB/s, 4s left: a long step'" + clearLine + "message\n"
		if !strings.HasSuffix(out.String(), want) {
			t.Errorf("%q", out.String())
		}
	})
}

func TestADownloadIsLoggedAndIsSilentOnlyOnceItStalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, entries := test.NewNullLogger()
		m := &Monitor{width: func() int { return 0 }}
		stop := m.Watch(log)
		m.Begin(name("the step"))
		d := m.Download("URL")
		d.Set(0, 1<<30+1<<19)
		arrive(d, tick, 95*time.Second)
		time.Sleep(80 * time.Second)
		stop()
		want := []string{
			"Downloading URL: 20.0 MiB of 1.00 GiB, 4.0 MiB/s, 4m12s left",
			"Downloading URL: 60.0 MiB of 1.00 GiB, 4.0 MiB/s, 4m2s left",
			"Downloading URL: 140.0 MiB of 1.00 GiB, 4.0 MiB/s, 3m42s left",
			"Downloading URL: 260.0 MiB of 1.00 GiB, 4.0 MiB/s, 3m12s left",
			"Downloading URL: 380.0 MiB of 1.00 GiB, 4.0 MiB/s, 2m42s left",
			"Downloading URL: 380.0 MiB of 1.00 GiB, 190 B/s",
			"Downloading URL: 380.0 MiB of 1.00 GiB, 0 B/s",
			"still waiting for the step, which has been silent for 1m0s",
		}
		if got := messages(entries); !slices.Equal(got, want) {
			t.Errorf("logged %q", got)
		}
	})
}

func TestFiguresLeaveOutWhatIsNotKnown(t *testing.T) {
	for f, want := range map[figures]string{
		{3 << 10, UnknownSize, 900}: "3 KiB, 900 B/s",
		{3 << 10, 1 << 20, 0}:       "3 KiB of 1.0 MiB, 0 B/s",
	} {
		if f.String() != want {
			t.Errorf("got %q, want %q", f, want)
		}
	}
}
