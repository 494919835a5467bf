package stack

import (
	"encoding/json"
	"errors"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/template"
)

// generated is the value of every secret that Secrets Manager would generate.
const generated = "GeneratedForTheRehearsal"

// secrets returns the values of the SSM parameters and secrets that the template creates, keyed by the result of a Ref.
func secrets(s *template.Scenario) map[string]string {
	values := map[string]string{}
	for _, id := range s.OfType("AWS::SSM::Parameter") {
		values[reference(s, id)] = text(s.Property(id, "Value"))
	}
	for _, id := range s.OfType(secretType) {
		if given := s.Property(id, "SecretString"); given != nil {
			values[reference(s, id)] = text(given)
		} else if rule := s.Property(id, "GenerateSecretString"); rule != nil {
			values[reference(s, id)] = generate(rule)
		}
	}
	for _, id := range s.OfType("AWS::SecretsManager::SecretTargetAttachment") {
		name := text(s.Property(id, "SecretId"))
		if value, ok := values[name]; ok {
			values[name] = addDatabaseKeys(value)
		}
	}
	return values
}

// addDatabaseKeys adds made-up connection details to a JSON secret, as a SecretTargetAttachment would add real ones.
func addDatabaseKeys(secret string) string {
	const database = `{"host": "` + PrivateAddress + `", "port": 1024, "engine": "rehearsal", "dbname": "rehearsal"}`
	var object map[string]json.RawMessage
	if errors.Join(json.Unmarshal([]byte(database), &object), json.Unmarshal([]byte(secret), &object)) != nil {
		return secret
	}
	data, _ := json.Marshal(object) // it has just been read
	return string(data)
}

func generate(rule *document.Node) string {
	var object map[string]json.RawMessage
	if json.Unmarshal([]byte(text(rule.Get("SecretStringTemplate"))), &object) != nil || object == nil {
		return generated
	}
	object[text(rule.Get("GenerateStringKey"))] = json.RawMessage(`"` + generated + `"`)
	data, _ := json.Marshal(object) // it has just been read
	return string(data)
}
