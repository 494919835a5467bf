package custom

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

// keepAnswers is how long answers are kept. A request older than an hour is never run, so a day is ample.
const keepAnswers = 24 * time.Hour

// store keeps answers, so that a request which is delivered again is not run again.
type store struct {
	answers stored.Table[savedAnswer]
	stage   *atomicfile.Stage
}

type savedAnswer struct {
	Response json.RawMessage `json:"response"`
}

func newStore(dir string) store {
	stage := atomicfile.NewStage(filepath.Join(dir, "staging"))
	return store{stored.NewTable[savedAnswer](stored.Store{Dir: dir, Stage: stage}, "answers", 1), stage}
}

func (s store) save(r *Request, response []byte) error {
	return s.answers.AtHash(r.hash).Save(savedAnswer{response})
}

// load returns a request's saved response. Its error is [fs.ErrNotExist] if there is none.
func (s store) load(r *Request) ([]byte, error) {
	file := s.answers.AtHash(r.hash)
	saved, err := file.Load()
	if err == nil && len(saved.Response) == 0 {
		err = fmt.Errorf("%s is %w", file.Path(), stored.ErrDamaged)
	}
	return saved.Response, err
}

// prune removes the answers that are too old to be asked for again.
func (s store) prune() {
	for _, file := range s.answers.Files() {
		if info, err := os.Stat(file.Path()); err == nil && time.Since(info.ModTime()) > keepAnswers {
			_ = file.Remove() // a newer release's answer is left for that release
		}
	}
}
