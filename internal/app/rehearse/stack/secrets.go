package stack

import (
	"encoding/json"
	"errors"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/template"
)

// generated stands for a secret that the service would generate.
const generated = "GeneratedForTheRehearsal"

// secrets returns those that the template creates, by what a Ref to each gives.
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
			values[name] = attach(value)
		}
	}
	return values
}

// attach adds the keys that tell of the database to which a secret is attached.
func attach(secret string) string {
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
