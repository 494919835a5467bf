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
	// The wait for a download's next line in the log doubles, from the first of these to the second.
	firstLogWait, longestLogWait = 5 * time.Second, 30 * time.Second
	// rateMemory is roughly how far back the rate looks.
	rateMemory = 3 * time.Second
)

// Download is one that a [Monitor] shows. It is safe for concurrent use.
type Download struct {
	monitor *Monitor
	name    string

	// The rest is guarded by the monitor's mutex.
	done, total int64
	// The rate is recentBytes over recentSeconds. Both fade at each sample.
	recentBytes, recentSeconds float64
	sampled, logged            time.Time
	logWait                    time.Duration
}

// Download starts to show a download, until its End is called. The name goes into the log.
func (m *Monitor) Download(name string) *Download {
	now := time.Now()
	d := &Download{monitor: m, name: name, sampled: now, logged: now, logWait: firstLogWait}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.downloads = append(m.downloads, d)
	return d
}

// Set says where a try begins.
func (d *Download) Set(done, total int64) {
	d.monitor.mu.Lock()
	defer d.monitor.mu.Unlock()
	d.done, d.total = done, total
}

// Add notes that n more bytes have arrived, which is a sign of life.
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

// sampleDownloads brings the rates up to date, and returns the lines that are due in the log.
func (m *Monitor) sampleDownloads() (lines []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	for _, d := range m.downloads {
		elapsed := now.Sub(d.sampled).Seconds()
		fade := math.Exp(-elapsed / rateMemory.Seconds())
		d.recentBytes, d.recentSeconds, d.sampled = d.recentBytes*fade, (d.recentSeconds+elapsed)*fade, now
		if d.done > 0 && now.Sub(d.logged) >= d.logWait {
			lines = append(lines, fmt.Sprintf("Downloading %s: %v", d.name, d.figures()))
			d.logged, d.logWait = now, min(2*d.logWait, longestLogWait)
		}
	}
	return lines
}

// figures say how far one download is, or several together.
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
	// Beyond a day, the download has stalled, and an estimate would only be noise.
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
