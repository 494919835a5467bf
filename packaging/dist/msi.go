package main

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"example.com/cfn-bootstrap/internal/version"
)

//go:embed cfn-bootstrap.wxs
var installerSource []byte

// msi builds the installer, if this machine has the tools.
func (r *release) msi(name string, binary []byte) error {
	for _, tool := range []string{"wixl", "msibuild"} {
		if _, err := exec.LookPath(tool); err != nil {
			r.leftOut = append(r.leftOut, fmt.Sprintf("%s, as %s is missing; install wixl and msitools", name, tool))
			// Remove any MSI from an earlier build, which would look like part of this one.
			if err := os.Remove(filepath.Join(r.out, name)); !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			return nil
		}
	}
	const program = "cfn-bootstrap.exe"
	source := filepath.Join(r.work, "cfn-bootstrap.wxs")
	err := errors.Join(
		os.WriteFile(source, installerSource, 0o644), os.WriteFile(filepath.Join(r.work, program), binary, 0o755))
	if err != nil {
		return err
	}
	path := r.output("%s", name)
	err = run(nil, "wixl", "--arch", "x64", "--output", path, "--define", "Program="+program,
		"--define", "Version="+numericVersion(), "--define", "ProductCode="+productCode(version.Number), source)
	if err != nil {
		return err
	}
	// wixl has no elements for the rest, so edit the MSI's tables directly.
	args := []string{"msibuild", path}
	for _, query := range slices.Concat(programQueries(), pathQueries(), searchQueries(), upgradeQueries()) {
		args = append(args, "-q", query)
	}
	return run(nil, args...)
}

// productCode derives the MSI's product code, a GUID, from the version.
func productCode(number string) string {
	sum := sha256.Sum256([]byte("cfn-bootstrap " + number))
	return fmt.Sprintf("%X-%X-%X-%X-%X", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// schedule returns the queries that put an action at a position in the install sequence, replacing any entry from wixl.
func schedule(action string, sequence int, condition string) []string {
	return []string{
		fmt.Sprintf("DELETE FROM `InstallExecuteSequence` WHERE `Action` = '%s'", action),
		fmt.Sprintf("INSERT INTO `InstallExecuteSequence` (`Action`, `Sequence`, `Condition`) VALUES ('%s', %d, '%s')",
			action, sequence, condition),
	}
}

// programQueries returns the queries that set the program's version, and copy it to its other names.
func programQueries() []string {
	queries := []string{
		fmt.Sprintf("UPDATE `File` SET `Version` = '%s.0', `Language` = '%d'", numericVersion(), english),
		"DELETE FROM `MsiFileHash`", // hashes are only for files without a version
		"CREATE TABLE `DuplicateFile` (`FileKey` CHAR(72) NOT NULL, `Component_` CHAR(72) NOT NULL, " +
			"`File_` CHAR(72) NOT NULL, `DestName` CHAR(255) LOCALIZABLE, `DestFolder` CHAR(72) PRIMARY KEY `FileKey`)",
	}
	for i, name := range programNames() {
		file := fmt.Sprintf("'copy%d', 'Helpers', 'copy%[1]d.exe|%s.exe'", i, name)
		// Remove any existing file of that name first, since a copy isn't guaranteed to replace it.
		queries = append(queries, "INSERT INTO `RemoveFile` (`FileKey`, `Component_`, `FileName`, `DirProperty`, "+
			"`InstallMode`) VALUES ("+file+", 'INSTALLDIR', 1)")
		if i > 0 {
			queries = append(queries, "INSERT INTO `DuplicateFile` (`FileKey`, `Component_`, `DestName`, `File_`) "+
				"VALUES ("+file+", 'winhup')")
		}
	}
	return slices.Concat(queries, schedule("RemoveDuplicateFiles", 3400, ""), schedule("DuplicateFiles", 4210, ""))
}

func pathQueries() []string {
	return slices.Concat([]string{
		"CREATE TABLE `Environment` (`Environment` CHAR(72) NOT NULL, `Name` CHAR(255) NOT NULL LOCALIZABLE, " +
			"`Value` CHAR(255) LOCALIZABLE, `Component_` CHAR(72) NOT NULL PRIMARY KEY `Environment`)",
		"INSERT INTO `Environment` (`Environment`, `Name`, `Value`, `Component_`) " +
			"VALUES ('Path', '=-*PATH', '[~];[INSTALLDIR]', 'Helpers')",
	}, schedule("RemoveEnvironmentStrings", 3300, ""), schedule("WriteEnvironmentStrings", 5200, ""))
}

// searchQueries returns the queries that detect AWS's helpers and a running cfn-hup, each by looking for a file.
func searchQueries() []string {
	queries := []string{
		"CREATE TABLE `DrLocator` (`Signature_` CHAR(72) NOT NULL, `Parent` CHAR(72), `Path` CHAR(255), `Depth` INT " +
			"PRIMARY KEY `Signature_`, `Parent`, `Path`)",
		// The UI sequence may lack the right to read C:\cfn\run, and the execute sequence would not repeat its search.
		"DELETE FROM `InstallUISequence` WHERE `Action` = 'AppSearch' OR `Action` = 'LaunchConditions'",
	}
	for _, search := range []struct{ property, dir, file string }{
		// Versions 1.4 and 2.0 of AWS's helpers both have this program, and we don't.
		{"AWSHELPERS", `[ProgramFiles64Folder]Amazon\cfn-bootstrap`, "cfn-elect-cmd-leader.exe"},
		{"HUPRUNNING", `[WindowsVolume]cfn\run`, "cfn-hup.pid"},
	} {
		queries = append(queries,
			fmt.Sprintf("INSERT INTO `AppSearch` (`Property`, `Signature_`) VALUES ('%s', '%[1]s')", search.property),
			fmt.Sprintf("INSERT INTO `Signature` (`Signature`, `FileName`) VALUES ('%s', '%s')",
				search.property, search.file),
			fmt.Sprintf("INSERT INTO `DrLocator` (`Signature_`, `Path`, `Depth`) VALUES ('%s', '%s', 0)",
				search.property, search.dir))
	}
	return queries
}

// upgradeQueries returns the queries that make an upgrade keep the service's settings, and restart it if it was
// running. The earlier release is removed last. By then it shares its component with this one, so its removal deletes
// no files.
func upgradeQueries() []string {
	return slices.Concat(
		schedule("InstallServices", 5800, "NOT WIX_UPGRADE_DETECTED"),
		schedule("StartServices", 5900, "WIX_UPGRADE_DETECTED AND HUPRUNNING"),
		schedule("RemoveExistingProducts", 6700, ""))
}
