package awsname

import (
	"regexp"
	"strings"
)

// The operating systems, named by the ID in their /etc/os-release.
const (
	AmazonLinux = "amzn"
	Ubuntu      = "ubuntu"
	Debian      = "debian"
	Windows     = "windows"
)

// StockImage describes a machine image as its vendor publishes it.
type StockImage struct {
	// Name is for messages.
	Name string
	// System and Version are as in /etc/os-release. Version is empty if the parameter's name doesn't include it.
	System, Version string
	// HasHelpers is true if the image comes with AWS's helpers. No stock image comes with ours.
	HasHelpers bool
}

// IdentifyImage identifies a stock image from the name of its public SSM parameter, which may be inside a
// {{resolve:ssm:...}}. It returns false if it doesn't recognise the name.
func IdentifyImage(image string) (StockImage, bool) {
	_, name, _ := strings.Cut(image, "/aws/service/")
	has := func(part string) bool { return strings.Contains(name, part) }
	switch {
	case has("ami-windows-"):
		return StockImage{Name: "Windows", System: Windows, HasHelpers: true}, true
	case has("canonical/ubuntu/"), has("ubuntu-"):
		// Images that others build on Ubuntu, such as those for deep learning, may add the helpers.
		isCanonicals := strings.HasPrefix(name, "canonical/ubuntu/server")
		return StockImage{Name: "Ubuntu", System: Ubuntu, Version: version(name), HasHelpers: !isCanonicals}, true
	case strings.HasPrefix(name, "debian/"):
		return StockImage{Name: "Debian", System: Debian, Version: version(name)}, true
	case has("amazon-linux"), has("al2023"):
		return amazonLinux(name), true
	}
	return StockImage{}, false
}

func amazonLinux(name string) StockImage {
	s := StockImage{Name: "Amazon Linux", System: AmazonLinux, HasHelpers: true}
	switch {
	case strings.Contains(name, "2023"):
		s.Version = "2023"
	case strings.Contains(name, "amzn2"), strings.Contains(name, "amazon-linux-2"):
		s.Version = "2"
	}
	switch {
	case strings.Contains(name, "minimal"):
		s.Name, s.HasHelpers = "minimal Amazon Linux", false
	case strings.HasPrefix(name, "ecs/"):
		s.Name, s.HasHelpers = "Amazon Linux for ECS", false
	}
	return s
}

var numbered = regexp.MustCompile(`(?:ubuntu-|/)(\d\d(?:\.\d\d)?)/`)

func version(name string) string {
	if match := numbered.FindStringSubmatch(name); match != nil {
		return match[1]
	}
	codeNames := map[string]string{
		"focal": "20.04", "jammy": "22.04", "noble": "24.04", "resolute": "26.04",
		"bullseye": "11", "bookworm": "12", "trixie": "13",
	}
	for part := range strings.SplitSeq(name, "/") {
		if number, ok := codeNames[part]; ok {
			return number
		}
	}
	return ""
}

// Manager returns the system's package manager, as an Init block names it.
func (s StockImage) Manager() string {
	return map[string]string{AmazonLinux: "yum", Ubuntu: "apt", Debian: "apt", Windows: "msi"}[s.System]
}
