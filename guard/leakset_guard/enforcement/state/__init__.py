"""The one owner of the guard's state: all the SQL on its tables is here."""
