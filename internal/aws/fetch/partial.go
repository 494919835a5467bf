package fetch

import (
	"net/http"
	"os"
	"path/filepath"

	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

// maxRestarts is how many times a download starts over before it stops asking for ranges. Servers behind one name may
// each give the same content a different ETag, and then only a single reply is sure to be of one version.
const maxRestarts = 2

// partial is a file that holds some of one version of an object.
type partial struct {
	version
	file    *os.File
	missing spans
	checks  *checks
}

// held returns how many bytes the file has.
func (p *partial) held() int64 { return p.size - p.missing.length() }

// learnSize records the size of an object whose first reply gave none. Such an object arrives in order.
func (p *partial) learnSize(size int64) {
	if p.size == unknownSize && size != unknownSize {
		from := p.missing[0].start
		p.size, p.missing = size, nil
		p.missing.add(span{from, size})
	}
}

// begin sets d.partial to an empty file, for the version of the object in whole, a reply that is not a range.
func (d *download) begin(whole *http.Response) error {
	file, err := d.newFile()
	if err != nil {
		return err
	}
	v := versionOf(whole)
	v.resumable = v.resumable && d.restarts < maxRestarts
	d.partial = &partial{version: v, file: file, checks: d.newChecks(whole)}
	d.partial.missing.add(span{0, v.size})
	return nil
}

// restart throws away what has arrived, as the server can't be trusted to complete it.
func (d *download) restart() {
	d.restarts++
	d.discard()
}

// discard frees the space of what has arrived.
func (d *download) discard() {
	if d.partial != nil {
		_ = d.partial.file.Close()
		d.partial = nil
	}
}

func (d *download) newFile() (*os.File, error) {
	return atomicfile.Anonymous(append([]string{existingParent(d.request.Near)}, d.Scratch...)...)
}

func existingParent(path string) string {
	for path != "" && path != "/" {
		path = filepath.Dir(path)
		if _, err := os.Stat(path + "/"); err == nil {
			break
		}
	}
	return path
}
