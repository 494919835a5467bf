package packagers

import (
	"errors"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

const installStateDefault = 5

// msiDLL is msi.dll. Its functions return an error code.
type msiDLL struct{ *windows.LazyDLL }

//go:uintptrescapes
func (l msiDLL) call(name string, args ...uintptr) error {
	function := l.NewProc(name)
	if err := function.Find(); err != nil {
		return err
	}
	if code, _, _ := function.Call(args...); uint32(code) != 0 {
		return syscall.Errno(uint32(code))
	}
	return nil
}

func (l msiDLL) close(handle uint32) { _ = l.call("MsiCloseHandle", uintptr(handle)) }

// isProductInstalled reports whether a product with the same ProductCode as the package at path is installed.
func isProductInstalled(path string) (bool, error) {
	l := msiDLL{windows.NewLazySystemDLL("msi.dll")}
	code, err := l.productCode(path)
	if err != nil {
		return false, err
	}
	state, _, _ := l.NewProc("MsiQueryProductStateW").Call(uintptr(unsafe.Pointer(code)))
	return int32(state) == installStateDefault, nil
}

func (l msiDLL) productCode(path string) (*uint16, error) {
	// A handle must be closed by the thread that made it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	var database, view, record uint32
	const readOnly = 0
	err = l.call("MsiOpenDatabaseW", uintptr(unsafe.Pointer(name)), readOnly, uintptr(unsafe.Pointer(&database)))
	if err != nil {
		return nil, err
	}
	defer l.close(database)
	query := windows.StringToUTF16Ptr("SELECT `Value` FROM `Property` WHERE `Property` = 'ProductCode'")
	err = l.call("MsiDatabaseOpenViewW",
		uintptr(database), uintptr(unsafe.Pointer(query)), uintptr(unsafe.Pointer(&view)))
	if err != nil {
		return nil, err
	}
	defer l.close(view)
	if err := l.call("MsiViewExecute", uintptr(view), 0); err != nil {
		return nil, err
	}
	if err := l.call("MsiViewFetch", uintptr(view), uintptr(unsafe.Pointer(&record))); err != nil {
		return nil, errors.New("it has no ProductCode")
	}
	defer l.close(record)
	code := make([]uint16, 64)
	size := uint32(len(code))
	return &code[0], l.call("MsiRecordGetStringW",
		uintptr(record), 1, uintptr(unsafe.Pointer(&code[0])), uintptr(unsafe.Pointer(&size)))
}
