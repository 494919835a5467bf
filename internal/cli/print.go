package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/app/check"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/text/display"
)

// runPrint implements --print.
func (c *initCommand) runPrint(ctx context.Context, s *session.Session) error {
	r, err := check.Resolve(ctx, s, c.options.Source)
	if err != nil {
		return err
	}
	if c.json {
		return printResolvedJSON(r)
	}
	if r.Metadata != nil {
		say("# Metadata of %s", r.MetadataOf)
		fmt.Printf("%s\n", pyvalue.IndentedJSON(r.Metadata))
	}
	if r.UserData != nil {
		say("# UserData of %s", r.UserDataOf)
		for line := range strings.Lines(r.UserData.Text) {
			fmt.Println(display.Line(strings.TrimSuffix(line, "\n")))
		}
	}
	if len(r.Unknown) > 0 {
		s.Log.Warnf("not known, and shown as ${Name}: %s; --stack, --region and --parameter supply them",
			strings.Join(r.Unknown, ", "))
	}
	return nil
}

func printResolvedJSON(r check.Resolved) error {
	result := struct {
		Metadata json.RawMessage `json:"metadata"`
		UserData *string         `json:"userData"`
		Unknown  []string        `json:"unknown"`
	}{Unknown: append([]string{}, r.Unknown...)}
	if r.Metadata != nil {
		result.Metadata = json.RawMessage(pyvalue.JSON(r.Metadata))
	}
	if r.UserData != nil {
		result.UserData = &r.UserData.Text
	}
	return printJSON(result)
}
