package session

import (
	"os"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/logging"
	"example.com/cfn-bootstrap/internal/secret"
	"example.com/cfn-bootstrap/internal/state"
)

// maskCredentials adds the secret key and the proxies' passwords to the Redactor, in case a command prints them.
func (s *Session) maskCredentials() {
	for _, value := range append(s.AWS.Proxies.Passwords(), s.AWS.SecretKey) {
		s.Redactor.Add(secret.NewValue(value))
	}
}

// RecallSecrets masks the secrets that other runs have read, and that this process or its commands could print. It
// looks for them in this process's environment and command line, and in the host's files, where it also finds values
// from before a rotation. If it finds any, it makes the logs private.
func (s *Session) RecallSecrets() {
	files, _ := state.OpenReadOnly(s.Paths).SecretFiles() // a run reports the records that can't be read
	s.mask(files.Values())
	s.MaskGiven(state.ThisBoot(s.Paths).Secrets)
}

// RecallIn masks the secrets in text that any of the host's files has ever held. It is for text such as a unit's
// journal, which may quote values that are no longer in any file.
func (s *Session) RecallIn(text string) {
	files, _ := state.OpenReadOnly(s.Paths).SecretFiles() // a run reports the records that can't be read
	s.mask(files.ValuesIn([]byte(text)))
}

// MaskGiven masks the secrets in this process's environment or command line that marks recognises. A mark is a salted
// hash that identifies a secret without revealing it.
func (s *Session) MaskGiven(marks secret.Marks) { s.mask(findGiven(marks)) }

// GivenSecrets returns marks for the secrets that another run passed in this process's environment or command line.
func (s *Session) GivenSecrets() secret.Marks {
	marks, _ := secret.Marks{}.With(findGiven(state.ThisBoot(s.Paths).Secrets))
	return marks
}

func findGiven(marks secret.Marks) []secret.Value {
	return marks.Find([]byte(strings.Join(slices.Concat(os.Args, os.Environ()), "\x00")))
}

func (s *Session) mask(values []secret.Value) {
	for _, value := range values {
		s.Redactor.Add(value)
	}
	if len(values) > 0 {
		s.makeLogsPrivate()
	}
}

// noteSecrets is called with newly read secrets, before anything can print them. It makes the logs private, and stores
// marks by which a nested cfn-init can recognise the values.
func (s *Session) noteSecrets(values []secret.Value) {
	if s.LogFile == nil { // a dry run writes nothing
		return
	}
	s.makeLogsPrivate()
	boot := state.ThisBoot(s.Paths)
	var added bool
	if boot.Secrets, added = boot.Secrets.With(values); !added {
		return
	}
	if err := boot.Save(); err != nil { // only root can save; the outer run masks other users' output
		s.Log.Debugf("A cfn-init that a command starts will not know this run's secrets: %v", err)
	}
}

// makeLogsPrivate stops other users from reading the logs that hold commands' output, since masking can miss a secret.
func (s *Session) makeLogsPrivate() {
	if s.LogFile == nil {
		return
	}
	for _, name := range []string{InitLog, CommandLog, HupLog} {
		if err := logging.MakePrivate(s.Paths.Log(name)); err != nil {
			s.Log.Warnf("other users can read a log in which a command may print a secret: %v", err)
		}
	}
}
