package stack

import (
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
)

// metadataOf returns a resource's parsed Metadata, or nil if it has none.
func (s *Stack) metadataOf(id string) *document.Node {
	metadata, _ := document.Parse(id+".json", []byte(s.Resources[id].Metadata)) // we have written it
	return metadata
}

// Services returns the names of the services that the boot's Metadata wants running.
func (s *Stack) Services() []string {
	var names []string
	for _, id := range s.bootInfo.ids {
		block := initconfig.Parse(s.metadataOf(id))
		if block == nil {
			continue
		}
		for _, config := range block.Configs {
			for _, service := range config.Services {
				if service.EnsureRunning.V {
					names = append(names, strings.TrimSuffix(service.Name, ".service"))
				}
			}
		}
	}
	return names
}

// ChangedConfigs returns the configs of a resource that are new or differ from those in before. leftOut has the changed
// configs that are in none of the given configSets.
func (s *Stack) ChangedConfigs(before *Stack, id string, sets []string) (changed, leftOut []string) {
	metadata := s.metadataOf(id)
	block := initconfig.Parse(metadata)
	if block == nil {
		return nil, nil
	}
	now, earlier := metadata.Get(initconfig.InitKey), before.metadataOf(id).Get(initconfig.InitKey)
	selected, _ := block.Select(sets...) // the run has reported any problem
	for _, config := range block.Configs {
		if old := earlier.Get(config.Name); old != nil && pyvalue.Equal(old, now.Get(config.Name)) {
			continue
		}
		changed = append(changed, config.Name)
		if !slices.Contains(selected, config) {
			leftOut = append(leftOut, config.Name)
		}
	}
	return changed, leftOut
}
