package state

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"

	"example.com/cfn-bootstrap/initconfig/document"
)

// Origin is the resource that Metadata came from. StackID may be empty.
type Origin struct {
	Stack    string `json:"stack"`
	StackID  string `json:"stackId,omitempty"`
	Resource string `json:"resource"`
}

type appliedFile struct {
	Version int `json:"version"`
	Origin
	Metadata json.RawMessage `json:"metadata,omitempty"`
}

func (o Origin) fileName() string { return fileName("applied", o.Stack, o.Resource) }

// Applying records the Metadata that a run is about to apply, as cfn-hup's starting point.
// That can't wait for the run's end, since the run is what starts cfn-hup. If the run fails,
// undo goes back to what was applied before, if anything was.
func (d *Dir) Applying(o Origin, metadataJSON []byte) (undo func()) {
	before, err := os.ReadFile(d.Path(o.fileName()))
	// The Metadata is spliced in, as json.Marshal would check all of it again.
	head, _ := json.Marshal(appliedFile{Version: formatVersion, Origin: o}) // plain fields can't fail
	if data := slices.Concat(head[:len(head)-1], []byte(`,"metadata":`), metadataJSON, []byte("}")); !bytes.Equal(data, before) {
		d.Write(o.fileName(), data, true)
	}
	return func() {
		if err == nil {
			d.Write(o.fileName(), before, true)
		}
	}
}

// Applied returns the Metadata that cfn-init last applied from a resource, or nil.
func (d *Dir) Applied(o Origin) *document.Node {
	var file appliedFile
	data, err := os.ReadFile(d.Path(o.fileName()))
	if err != nil || json.Unmarshal(data, &file) != nil {
		return nil
	}
	// The image may have been baked in an earlier stack of the same name.
	if file.StackID != "" && o.StackID != "" && file.StackID != o.StackID {
		return nil
	}
	metadata, _ := document.ParseJSON("", file.Metadata) // nil if it is damaged
	return metadata
}
