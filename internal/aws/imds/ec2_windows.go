package imds

import (
	"strings"

	"golang.org/x/sys/windows/registry"
)

// isInstance reports whether the firmware says that this host is on EC2.
func isInstance() bool {
	const bios = `HARDWARE\DESCRIPTION\System\BIOS`
	return strings.HasPrefix(readRegistry(bios, "SystemManufacturer"), "amazon ec2") ||
		strings.HasSuffix(readRegistry(bios, "BIOSVersion"), ".amazon") || // Xen
		strings.HasPrefix(readRegistry(`SYSTEM\HardwareConfig`, "LastConfig"), "{ec2")
}

func readRegistry(path, name string) string {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.QUERY_VALUE)
	if err != nil {
		return ""
	}
	defer key.Close()
	value, _, _ := key.GetStringValue(name) // a missing value is just not a sign of EC2
	return strings.ToLower(value)
}
