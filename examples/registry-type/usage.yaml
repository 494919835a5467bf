Description: Uses the type that template.yaml registers.

Resources:
  Greeting:
    Type: Example::Config::Setting
    Properties:
      Name: greeting
      Value: hello
