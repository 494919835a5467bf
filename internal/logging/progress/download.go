package progress

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// UnknownSize is the total of a download whose size is not known.
const UnknownSize = math.MaxInt64

const (
	// The interval between a download's log lines starts at firstLogWait, and doubles up to longestLogWait.
	firstLogWait, longestLogWait = 5 * time.Second, 30 * time.Second
	// rateWindow is roughly the period over which the download rate is averaged.
	rateWindow = 3 * time.Second
)

// Download tracks the progress of one download for a [Monitor]. It is safe for concurrent use.
type Download struct {
	monitor *Monitor
	name    string

	// The rest is guarded by the monitor's mutex.
	done, total int64
	// The rate is recentBytes divided by recentSeconds. Both decay exponentially at each sample.
	recentBytes, recentSeconds float64
	sampled, logged            time.Time
	logWait                    time.Duration
}

// Download starts tracking a download. name identifies it in the log. Call [Download.End] when it is over.
func (m *Monitor) Download(name string) *Download {
	now := time.Now()
	d := &Download{monitor: m, name: name, sampled: now, logged: now, logWait: firstLogWait}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.downloads = append(m.downloads, d)
	return d
}

// Set sets the bytes already received and the total size, at the start of each try. total may be [UnknownSize].
func (d *Download) Set(done, total int64) {
	d.monitor.mu.Lock()
	defer d.monitor.mu.Unlock()
	d.done, d.total = done, total
}

// Add records that n more bytes have arrived. That counts as activity, as for [Monitor.Alive].
func (d *Download) Add(n int) {
	d.monitor.Alive()
	d.monitor.mu.Lock()
	defer d.monitor.mu.Unlock()
	d.done += int64(n)
	d.recentBytes += float64(n)
}

// End stops showing the download.
func (d *Download) End() {
	m := d.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	m.downloads = slices.DeleteFunc(m.downloads, func(other *Download) bool { return other == d })
}

// sampleDownloads updates the download rates, and returns the progress lines that are due to be logged.
func (m *Monitor) sampleDownloads() (lines []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	for _, d := range m.downloads {
		elapsed := now.Sub(d.sampled).Seconds()
		fade := math.Exp(-elapsed / rateWindow.Seconds())
		d.recentBytes, d.recentSeconds, d.sampled = d.recentBytes*fade, (d.recentSeconds+elapsed)*fade, now
		if d.done > 0 && now.Sub(d.logged) >= d.logWait {
			lines = append(lines, fmt.Sprintf("Downloading %s: %v", d.name, d.figures()))
			d.logged, d.logWait = now, min(2*d.logWait, longestLogWait)
		}
	}
	return lines
}

// figures is the progress of one download, or of several added together.
type figures struct {
	done, total    int64
	bytesPerSecond float64
}

func (d *Download) figures() figures {
	f := figures{done: d.done, total: d.total}
	if d.recentSeconds > 0 {
		f.bytesPerSecond = d.recentBytes / d.recentSeconds
	}
	return f
}

// allDownloads adds up the downloads. The caller holds the mutex.
func (m *Monitor) allDownloads() (sum figures) {
	for _, d := range m.downloads {
		f := d.figures()
		sum.done += f.done
		sum.bytesPerSecond += f.bytesPerSecond
		sum.total += min(f.total, UnknownSize-sum.total) // one unknown size makes the sum unknown
	}
	return sum
}

func (f figures) String() string {
	rate := Size(int64(f.bytesPerSecond)) + "/s"
	if f.total == UnknownSize {
		return Size(f.done) + ", " + rate
	}
	text := fmt.Sprintf("%s of %s, %s", Size(f.done), Size(f.total), rate)
	// An estimate of more than a day means that the download has stalled, so leave it out.
	if seconds := math.Ceil(float64(f.total-f.done) / f.bytesPerSecond); seconds < 24*60*60 {
		text += fmt.Sprintf(", %v left", time.Duration(seconds)*time.Second)
	}
	return text
}

// Size returns a number of bytes as people read it, such as "1.5 MiB".
func Size(bytes int64) string {
	switch {
	case bytes >= 1<<30:
		return fmt.Sprintf("%.2f GiB", float64(bytes)/(1<<30))
	case bytes >= 1<<20:
		return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
	case bytes >= 1<<10:
		return fmt.Sprintf("%d KiB", bytes>>10)
	}
	return fmt.Sprintf("%d B", bytes)
}
