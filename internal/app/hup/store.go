package hup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

// store is a JSON object of values by "hook|path", in the format of AWS's cfn-hup. Keys that aren't ours are kept.
// Each change goes to the disk at once: a poll's first in the file, and the others in pending until [store.flush].
type store struct {
	path    string
	stage   *atomicfile.Stage
	pending stored.Table[pendingChange]
	log     logrus.FieldLogger

	// values is what holds now, and inFile what the file has.
	values, inFile map[string]jsonText
	// decoded holds the values that have been read since the last flush.
	decoded map[jsonText]*document.Node
	// changed tells that this poll has changed a value, and hasPending that a change waits for the flush.
	changed, hasPending bool
	// unsaved tells that values is ahead of the disk. A full disk must not make every poll run the hooks again.
	unsaved bool
}

func newStore(records stored.Store, name string, log logrus.FieldLogger) store {
	return store{
		path: filepath.Join(records.Dir, name+".json"), stage: records.Stage, log: log,
		pending: stored.NewTable[pendingChange](records, name+".pending", 1),
		decoded: map[jsonText]*document.Node{},
	}
}

// load begins a poll. It reads the disk again, since a single poll may have run in between.
func (s *store) load() (err error) {
	s.changed = false
	if s.unsaved {
		s.save()
		return nil
	}
	if err := s.readFile(); err != nil {
		return err
	}
	s.inFile = maps.Clone(s.values)
	s.hasPending, err = s.loadPending()
	return err
}

func (s *store) readFile() error {
	data, err := os.ReadFile(s.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.values = nil
	if len(bytes.TrimSpace(data)) > 0 { // AWS's cfn-hup starts with an empty file
		if err := json.Unmarshal(data, &s.values); err != nil {
			aside := s.path + ".damaged-" + time.Now().UTC().Format("20060102T150405Z")
			err = errors.Join(err, os.Rename(s.path, aside))
			s.log.Warnf("%s is damaged, and is set aside as %s: %v", s.path, aside, err)
			s.values = nil
		}
	}
	if s.values == nil {
		s.values = map[string]jsonText{}
	}
	return nil
}

func (s *store) has(key string) bool { return s.values[key] != jsonText{} }

// get returns a value, or nil if none has ever been stored.
func (s *store) get(key string) *document.Node {
	if !s.has(key) {
		return nil
	}
	value := s.values[key]
	if s.decoded[value] == nil {
		s.decoded[value] = decode(json.RawMessage(value.text()))
	}
	return s.decoded[value]
}

func (s *store) put(key string, value *document.Node) {
	if encoded := newJSONText(pyvalue.JSON(value)); encoded != s.values[key] {
		s.values[key] = encoded
		s.saveChange(key)
	}
}

func (s *store) drop(key string) {
	if s.has(key) {
		delete(s.values, key)
		s.saveChange(key)
	}
}

func (s *store) saveChange(key string) {
	if s.changed && !s.unsaved && s.savePending(key) == nil {
		s.hasPending = true
		return
	}
	s.changed = true
	s.save()
}

// flush brings the file up to date, since AWS's cfn-hup reads nothing else.
func (s *store) flush() {
	clear(s.decoded)
	if s.hasPending {
		s.save()
	}
}

func (s *store) save() {
	err := s.stage.WriteFile(s.path, objectOf(s.values), 0o600)
	if err == nil {
		s.inFile = maps.Clone(s.values)
		err = s.removePending()
	}
	s.unsaved, s.hasPending = err != nil, false
	if err != nil {
		s.log.Warnf("the state is kept in memory only: %v", err)
	}
}

// objectOf returns the JSON of an object as Python spaces it, with the keys in order.
func objectOf(values map[string]jsonText) []byte {
	size := len("{}")
	for key, value := range values {
		size += len(key) + len(value.text()) + len(`"": , `)
	}
	object := append(make([]byte, 0, size), '{')
	separator := ""
	for _, key := range slices.Sorted(maps.Keys(values)) {
		object = append(fmt.Appendf(object, "%s%s: ", separator, pyvalue.JSON(text(key))), values[key].text()...)
		separator = ", "
	}
	return append(object, '}')
}

func text(s string) *document.Node { return &document.Node{Kind: document.String, Text: s} }

const timeMarker = "_datetime: special_serialization: not_regular_json_"

// timeValue is a time as AWS's cfn-hup stores one, quotes and all.
func timeValue(t time.Time) *document.Node {
	field := document.Field{Key: timeMarker, Value: text(t.Format(`"2006-01-02T15:04:05.000000"`))}
	return &document.Node{Kind: document.Object, Fields: []document.Field{field}}
}

// variableText is a value as an action gets it.
func variableText(value *document.Node) string {
	if t := value.Get(timeMarker); t != nil {
		return strings.TrimSuffix(strings.Trim(t.Text, `"`), ".000000")
	}
	if value.Is(document.String) {
		return value.Text
	}
	return pyvalue.JSON(value)
}
