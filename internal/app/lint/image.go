package lint

import (
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/shell"
	"example.com/cfn-bootstrap/internal/text/awsname"
)

// foreignManagers returns the programs of the package managers that an image lacks.
func foreignManagers(stock awsname.StockImage) string {
	return map[string]string{"apt": "yum dnf zypper amazon-linux-extras", "yum": "apt apt-get zypper"}[stock.Manager()]
}

// packageManagers finds uses of a package manager that the resource's image lacks, in what its UserData surely runs.
func (l *linter) packageManagers(b boot) {
	image, overridable := b.Image(b.id)
	stock, known := awsname.IdentifyImage(image)
	// Whoever chooses another side of a condition may well choose another image too.
	if !known || overridable && !b.IsDefault() {
		return
	}
	foreign := foreignManagers(stock)
	wrong := func(pos document.Pos, manager string) {
		l.report(initconfig.Warning, "package-manager", pos,
			"the image of %s is %s, which has no %s; use %s", b.id, stock.Name, manager, stock.Manager())
	}
	runs := map[string]bool{"": true} // the resource's own configs that do, and its UserData
	for _, in := range b.userDataScripts() {
		for _, c := range in.calls {
			run, ok := c.run()
			if !ok || c.Conditional {
				continue
			}
			for _, config := range run.configs {
				runs[config.Name] = runs[config.Name] || run.id == b.id
				for _, list := range config.Packages {
					if isAmong(list.Name, foreign) {
						l.about(run.id, func() { wrong(list.Pos, list.Name) })
					}
				}
			}
		}
	}
	isOwnManager := func(c *shell.Command) bool {
		return c.Conditional && isAmong(c.Program(), "apt apt-get yum dnf") && !isAmong(c.Program(), foreign)
	}
	for _, in := range b.scripts {
		// A script that has both ways finds out for itself which works.
		if !runs[in.config] || in.optional || slices.ContainsFunc(in.trace.Commands, isOwnManager) {
			continue
		}
		for _, c := range in.trace.Commands {
			if !c.Conditional && isAmong(c.Program(), foreign) {
				wrong(in.place(c.Offset), c.Program())
				break
			}
		}
	}
}
