package fakeaws

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// serveLogs serves CloudWatch Logs. It stores each stream at logs://GROUP/STREAM, with one event on each line. Every
// log group exists.
func (s *Server) serveLogs(w http.ResponseWriter, r *http.Request, body []byte, config Config) {
	_, action, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	who := signer(r, body, "logs", config.Region)
	s.record(&s.requests, "%s at %s by %s", action, r.Host, cmp.Or(who, "nobody"))
	var input struct {
		LogGroupName, LogStreamName string
		LogEvents                   []struct{ Message string }
	}
	err := json.Unmarshal(body, &input)
	s.noteCall(who, "logs:"+action, input.LogGroupName)
	location := "logs://" + input.LogGroupName + "/" + input.LogStreamName
	events, exists := s.Stored(location)[location]
	code, replied := s.playFault(w, r, action)
	switch {
	case replied:
		return
	case code != "":
	case who == "":
		code = "InvalidSignatureException"
	case err != nil:
		code = "SerializationException"
	case action == "PutLogEvents" && !exists:
		code = "ResourceNotFoundException"
	default:
		for _, event := range input.LogEvents {
			events = fmt.Appendln(events, event.Message)
		}
		s.Serve(location, Content{Body: events})
		fmt.Fprint(w, "{}")
		return
	}
	w.WriteHeader(http.StatusBadRequest)
	fmt.Fprintf(w, `{"__type": %q}`, code)
}
