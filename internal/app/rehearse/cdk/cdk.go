// Package cdk reads a cloud assembly: the cdk.out directory that `cdk synth` writes.
package cdk

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/text/textfile"
)

// maxNesting limits how deep assemblies nest, in case a manifest names itself as a stage.
const maxNesting = 8

// Stack is one stack of an assembly.
type Stack struct {
	Name string
	// Region is empty for a stack that can be deployed to any region.
	Region string
	// Template is the path of the template file.
	Template string
	// assetManifests are the paths of the files that list the stack's assets.
	assetManifests []string
}

type artifact struct {
	Type         string
	Environment  string
	Dependencies []string
	Properties   struct{ TemplateFile, StackName, File, DirectoryName string }
}

// Choose returns the named stack of the assembly in dir, or its only stack if name is empty. If there is no such stack,
// the error lists the stacks that there are.
func Choose(dir, name string) (Stack, error) {
	stacks, err := read(dir, 0)
	if err != nil {
		return Stack{}, err
	}
	var names []string
	for _, s := range stacks {
		if s.Name == name || name == "" && len(stacks) == 1 {
			return s, nil
		}
		names = append(names, s.Name)
	}
	if len(names) == 0 {
		return Stack{}, fmt.Errorf("%s has no stacks", dir)
	}
	return Stack{}, fmt.Errorf("choose a stack of %s with --stack: %s", dir, strings.Join(names, ", "))
}

func read(dir string, depth int) ([]Stack, error) {
	var manifest struct{ Artifacts map[string]artifact }
	if err := readJSON(filepath.Join(dir, "manifest.json"), &manifest); err != nil {
		return nil, fmt.Errorf("%s is not the output of cdk synth: %w", dir, err)
	}
	var stacks []Stack
	for _, id := range slices.Sorted(maps.Keys(manifest.Artifacts)) {
		a := manifest.Artifacts[id]
		switch {
		case a.Type == "cdk:cloud-assembly" && depth < maxNesting:
			inner, err := read(filepath.Join(dir, a.Properties.DirectoryName), depth+1)
			if err != nil {
				return nil, err
			}
			stacks = append(stacks, inner...)
		case a.Type == "aws:cloudformation:stack":
			template := filepath.Join(dir, a.Properties.TemplateFile)
			s := Stack{Name: cmp.Or(a.Properties.StackName, id), Template: template}
			if region := a.Environment[strings.LastIndex(a.Environment, "/")+1:]; region != "unknown-region" {
				s.Region = region
			}
			for _, dependency := range a.Dependencies {
				if assets := manifest.Artifacts[dependency]; assets.Type == "cdk:asset-manifest" {
					s.assetManifests = append(s.assetManifests, filepath.Join(dir, assets.Properties.File))
				}
			}
			stacks = append(stacks, s)
		}
	}
	return stacks, nil
}

func readJSON(path string, v any) error {
	data, err := os.ReadFile(path)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
