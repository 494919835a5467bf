// Package acl restricts access to files. On Windows, where modes can't do that, it uses access lists: a private file is
// open only to SYSTEM and Administrators. On Unix it relies on modes.
package acl
