id: immutable-fields
check: immutable-fields
remedy: leave the field as it is, or give the object a new name so that it is created anew
