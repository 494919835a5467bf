package acl

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

const trustedInstaller = "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464"

// Private returns the security attributes for creating a private file or directory. If this process isn't elevated, its
// user gets access too, or the process would lock itself out.
func Private() (*windows.SecurityAttributes, error) {
	const administrators = "D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)"
	sddl := "O:BA" + administrators
	if token := windows.GetCurrentProcessToken(); !token.IsElevated() {
		user, err := token.GetTokenUser()
		if err != nil {
			return nil, err
		}
		self := user.User.Sid.String()
		sddl = "O:" + self + administrators + "(A;OICI;FA;;;" + self + ")"
	}
	descriptor, err := windows.SecurityDescriptorFromString(sddl)
	attributes := &windows.SecurityAttributes{SecurityDescriptor: descriptor}
	attributes.Length = uint32(unsafe.Sizeof(*attributes))
	return attributes, err
}

// MkdirPrivate makes a directory, with any missing parents, and closes it and its contents to other users.
func MkdirPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	private, err := Private()
	if err != nil {
		return err
	}
	name, err := windows.UTF16PtrFromString(path)
	if err == nil {
		err = windows.CreateDirectory(name, private)
	}
	if errors.Is(err, fs.ErrExist) {
		err = nil
		if allows(path, func(sid *windows.SID) bool { return !isTrusted(sid) }) { // AWS's helpers leave it open
			owner, _, _ := private.SecurityDescriptor.Owner()
			err = set(path, private.SecurityDescriptor, owner)
		}
	}
	if err != nil {
		return &fs.PathError{Op: "make private", Path: path, Err: err}
	}
	return nil
}

// Copy gives the file to the access list of the file from. Inherited entries come from to's own directory.
func Copy(to, from string) error {
	descriptor, err := get(from)
	if err != nil {
		return err
	}
	return set(to, descriptor, nil)
}

func get(path string) (*windows.SECURITY_DESCRIPTOR, error) {
	const parts = windows.OWNER_SECURITY_INFORMATION | windows.DACL_SECURITY_INFORMATION
	return windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, parts)
}

// set applies a descriptor's access list to path, and sets the owner unless owner is nil.
func set(path string, descriptor *windows.SECURITY_DESCRIPTOR, owner *windows.SID) error {
	list, _, err := descriptor.DACL()
	if err != nil {
		return err
	}
	var parts windows.SECURITY_INFORMATION = windows.DACL_SECURITY_INFORMATION
	if control, _, _ := descriptor.Control(); control&windows.SE_DACL_PROTECTED != 0 {
		parts |= windows.PROTECTED_DACL_SECURITY_INFORMATION
	} else {
		parts |= windows.UNPROTECTED_DACL_SECURITY_INFORMATION
	}
	if owner != nil {
		parts |= windows.OWNER_SECURITY_INFORMATION
	}
	return windows.SetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, parts, owner, nil, list, nil)
}

// IsOpenToAll reports whether a file's access list grants access to a group that contains every user. Other grants
// don't count, because an administrator may well let a service's account read a private file.
func IsOpenToAll(path string) bool {
	return allows(path, func(sid *windows.SID) bool {
		return sid.IsWellKnown(windows.WinWorldSid) || sid.IsWellKnown(windows.WinAuthenticatedUserSid) ||
			sid.IsWellKnown(windows.WinBuiltinUsersSid) || sid.IsWellKnown(windows.WinInteractiveSid)
	})
}

// allows reports whether a file's access list grants rights to a SID that matches. A missing or unreadable list counts
// as granting them to everyone.
func allows(path string, matches func(*windows.SID) bool) bool {
	descriptor, err := get(path)
	if err != nil {
		return true
	}
	list, _, err := descriptor.DACL()
	if err != nil || list == nil {
		return true
	}
	for i := range uint32(list.AceCount) {
		var entry *windows.ACCESS_ALLOWED_ACE
		if err := windows.GetAce(list, i, &entry); err != nil {
			return true
		}
		allowing := entry.Header.AceType == windows.ACCESS_ALLOWED_ACE_TYPE
		if allowing && matches((*windows.SID)(unsafe.Pointer(&entry.SidStart))) {
			return true
		}
	}
	return false
}

// HasTrustedOwner reports whether an open file belongs to the system, to Administrators or to this process's user.
func HasTrustedOwner(f *os.File) bool {
	handle := windows.Handle(f.Fd())
	descriptor, err := windows.GetSecurityInfo(handle, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return false
	}
	owner, _, err := descriptor.Owner()
	return err == nil && owner != nil && isTrusted(owner)
}

func isTrusted(sid *windows.SID) bool {
	if sid.IsWellKnown(windows.WinLocalSystemSid) || sid.IsWellKnown(windows.WinBuiltinAdministratorsSid) {
		return true
	}
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	return sid.String() == trustedInstaller || err == nil && sid.Equals(user.User.Sid)
}

// ModeIsOpen is always false on Windows, where a mode says nothing about other users.
func ModeIsOpen(fs.FileInfo) bool { return false }
