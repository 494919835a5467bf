// Package sharedfile opens files so that they can be renamed and removed while open. Unix always allows that, but on
// Windows [os.OpenFile] does not.
package sharedfile
