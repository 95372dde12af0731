package offline

import (
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// UserInfo describes the requester.
type UserInfo struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`

	// Roles are written namespace:name.
	Roles        []string                  `json:"roles"`
	ClusterRoles []string                  `json:"clusterRoles"`
	UserInfo     authenticationv1.UserInfo `json:"userInfo"`
}

// ReadUserInfo reads a UserInfo file.
func ReadUserInfo(path string) (_ *UserInfo, warnings []string, err error) {
	user := new(UserInfo)
	warnings, err = readSettings(path, "UserInfo", user)
	return user, warnings, err
}
