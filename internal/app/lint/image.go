package lint

import (
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/shell"
	"example.com/cfn-bootstrap/internal/text/awsname"
)

// foreignManagers returns the package manager programs that an image lacks, separated by spaces.
func foreignManagers(stock awsname.StockImage) string {
	return map[string]string{"apt": "yum dnf zypper amazon-linux-extras", "yum": "apt apt-get zypper"}[stock.Manager()]
}

// checkPackageManagers reports uses of a package manager that the resource's image lacks. It looks only at what the
// UserData is sure to run.
func (l *linter) checkPackageManagers(b boot) {
	image, overridable := b.Image(b.id)
	stock, known := awsname.IdentifyImage(image)
	// A user who overrides the parameters of a condition may well override the image too.
	if !known || overridable && !b.IsDefault() {
		return
	}
	foreign := foreignManagers(stock)
	wrong := func(pos document.Pos, manager string) {
		l.report(initconfig.Warning, "package-manager", pos,
			"the image of %s is %s, which has no %s; use %s", b.id, stock.Name, manager, stock.Manager())
	}
	runs := map[string]bool{"": true} // the resource's own configs that surely run; "" is its UserData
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
						l.forResource(run.id, func() { wrong(list.Pos, list.Name) })
					}
				}
			}
		}
	}
	isOwnManager := func(c *shell.Command) bool {
		return c.Conditional && isAmong(c.Program(), "apt apt-get yum dnf") && !isAmong(c.Program(), foreign)
	}
	for _, in := range b.scripts {
		// A script that also tries the image's own manager is choosing between them at run time.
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
